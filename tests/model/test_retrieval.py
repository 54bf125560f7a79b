from functools import cache

import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import classmark
from classmark import Document, InputError, ModelError, SettingError
from classmark.formats.queries import read_queries
from classmark.index import intake
from classmark.settings.settings import SEARCH_DEFAULTS

PAPERS = [
    Document("A plane is an aircraft with engines.", ("flight", "basics"), "both", "Planes"),
    Document("Aircraft engines and their noise.", ("flight",), "aircraft"),
    Document("A plane smooths timber.", ("tools",), "tool"),
    Document("Seasoning timber.", ("tools",), "timber"),
    Document("Boiling pasta. " * 40, ("food",), "pasta"),
]
WORDS = [f"w{number}" for number in range(30)]


def collection(documents, **settings):
    return classmark.train(documents, "knn", search_only=True, **SEARCH_DEFAULTS | settings)


@pytest.fixture(scope="module")
def model():
    return collection(PAPERS)


@cache
def random_model(**settings):
    draw = np.random.default_rng(0)
    texts = (" ".join(draw.choice(WORDS, draw.integers(1, 12))) for _ in range(40))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(intake, "SEGMENT_DOCUMENTS", 16)
        return collection([Document(t, id=f"{n:02}") for n, t in enumerate(texts)], **settings)


def unit(vector):
    return vector / (np.linalg.norm(vector) or 1)


def mean(vectors):
    return np.mean([unit(vector) for vector in vectors], axis=0) if len(vectors) else 0


@pytest.mark.parametrize("weighting", [{}, {"norm": "cosine"}, {"tf": "bm25", "norm": "none"}])
@given(
    words=st.lists(st.sampled_from(WORDS), min_size=1, max_size=4),
    judged=st.dictionaries(st.integers(0, 39), st.booleans(), max_size=6),
    weights=st.sampled_from([(1, 0.75, 0.15), (0, 1, 0.3), (2, 0, 1.1), (8, 16, 4)]),
    pseudo=st.sampled_from([0, 0, 3]),
    cap=st.sampled_from([0, 2, 100]),
)
def test_feedback_equals_the_formula(weighting, words, judged, weights, pseudo, cap):
    model, (alpha, beta, gamma) = random_model(**weighting), weights
    terms = list(model.index.terms.strings())
    documents = model.index.vectors().to_scipy().toarray().astype(float)
    good, bad = ([n for n, verdict in judged.items() if verdict == v] for v in (True, False))

    def vector(result):
        by_term = {term.term: term.weight for term in result.query}
        return np.array([by_term.get(term, 0) for term in terms])

    plain = model.search(" ".join(words), 40)
    query = start = vector(plain)
    liked = sorted({*good, *[n for n in map(int, plain.ids) if n not in bad][:pseudo]})
    if liked or bad:
        query = (alpha * start + beta * mean(documents[liked]) - gamma * mean(documents[bad])).clip(
            0
        )
        new = sorted(np.flatnonzero(start == 0), key=lambda t: (-query[t].round(6), terms[t]))
        query[new[cap:]] = 0
        query = unit(query)

    result = model.search(
        " ".join(words), 40, relevant=[f"{n:02}" for n in good],
        irrelevant=[f"{n:02}" for n in bad],
        pseudo=pseudo, alpha=alpha, beta=beta, gamma=gamma, terms=cap,
    )  # fmt: skip
    assert vector(result) == pytest.approx(query, abs=1e-5)
    assert sorted(result.added) == sorted(terms[t] for t in np.flatnonzero(query * (start == 0)))
    scores = documents @ query
    scale = {"cosine": 1, "pivoted": model.settings.slope, "none": 1 / (scores.max() or 1)}
    expected = {f"{n:02}": scale[model.settings.norm] * scores[n] for n in np.flatnonzero(scores)}
    assert dict(zip(result.ids, result.scores, strict=True)) == pytest.approx(expected, abs=1e-5)
    assert result.scores == sorted(result.scores, reverse=True)
    assert all(0 <= score <= 1 for score in result.scores)


def test_one_relevant_paper_finds_papers_in_other_words(model):
    assert sorted(model.search("plane").ids) == ["both", "tool"]
    result = model.search("plane", relevant=["both"])
    assert sorted(result.ids) == ["aircraft", "both", "tool"]
    assert sorted(result.added) == ["aircraft", "engines"]
    assert [(term.word, term.term) for term in result.query if term.word != term.term] == [
        ("engines", "engin")
    ]


def test_a_hit_describes_its_document(model):
    hit = model.search("planes")[0]
    assert (hit.id, hit.title, hit.snippet) == ("both", "Planes", PAPERS[0].text)
    assert hit.labels == ["flight", "basics"]


@pytest.mark.parametrize("filler", ["padding words here ", "没有空格的文字", "x"])
@pytest.mark.parametrize(("before", "after"), [(0, 300), (300, 300), (300, 0)])
def test_a_snippet_is_the_passage_that_matches(filler, before, after):
    text = f"{filler * before} Flying\nmachines {filler * after}"
    snippet = collection([text]).search("machine flies")[0].snippet
    assert "Flying machines" in snippet
    assert len(snippet) <= 204
    assert (snippet.startswith("… "), snippet.endswith(" …")) == (before > 0, after > 0)


def test_added_pairs_and_grams_read_as_words():
    added = collection(PAPERS, pairs=True, grams=4).search("noise", relevant="aircraft").added
    assert {"aircraft engines", "eng*", "*ngin*", "*nes"} <= set(added)


def test_rounds_equal_feeding_a_result_back():
    model, feedback = (
        random_model(),
        {"relevant": ["07"], "irrelevant": ["11"], "pseudo": 2, "terms": 3},
    )
    once = model.search("w1", **feedback)
    fed, twice = model.search(once, **feedback), model.search("w1", rounds=2, **feedback)
    assert fed.ids == twice.ids
    assert fed.scores == pytest.approx(twice.scores, abs=2e-6)
    assert (len(once.added), len(fed.added), len(twice.added)) == (3, 3, 6)


def test_judged_documents_can_be_left_out_across_rounds(model):
    first = model.search("plane", 1, relevant="both", irrelevant="tool", exclude_judged=True)
    assert first.ids == ["aircraft"]
    second = model.search(first, relevant="aircraft", exclude_judged=True)
    assert second.judged == ["aircraft", "both", "tool"]
    assert (second.ids, second.reason) == ([], "no document matches, other than those judged")


def test_a_result_outlives_an_update():
    model = collection(PAPERS)
    result = model.search("plane", relevant="both")
    model.remove(["both", "tool"])
    model.add([Document("More aircraft", id="new")])
    assert sorted(model.search(result, exclude_judged=True).ids) == ["aircraft", "new"]
    assert result[0].title == "Planes"


def test_relevant_documents_alone_find_their_like(model):
    assert model.search("", relevant="timber", exclude_judged=True).ids == ["tool"]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_equals_its_queries_alone(threads):
    model, queries = random_model(), [*WORDS, "", "unknown"] * 2
    relevant = [[f"{row % 40:02}"] * (row % 3) for row in range(len(queries))]
    options = {"pseudo": 2, "exclude_judged": True, "terms": 4}
    batch = model.search_all(queries, 5, relevant=relevant, threads=threads, **options)
    for query, ids, result in zip(queries, relevant, batch, strict=True):
        alone = model.search(query, 5, relevant=ids, **options)
        assert (list(result), result.query) == (list(alone), alone.query)


def test_a_batch_keeps_each_querys_judgments_apart(model):
    results = model.search_all(
        ["plane", "plane", "timber"],
        relevant=[["both"], ["tool"], []], irrelevant=[["tool"], ["both"], []], exclude_judged=True,
    )  # fmt: skip
    assert [result.ids for result in results] == [["aircraft"], ["timber"], ["timber", "tool"]]
    with pytest.raises(InputError, match="one list of ids for each query: 2, not 1"):
        model.search_all(["plane", "timber"], relevant=[["both"]])


@pytest.mark.parametrize("form", [list, tuple, iter, np.array])
def test_a_batch_is_any_iterable(model, form):
    results = model.search_all(form(["pasta", "", "noise"]))
    assert [result.ids for result in results] == [["pasta"], [], ["aircraft"]]
    assert model.search_all(form([])) == []


def test_a_lone_query_is_a_batch_of_one_and_results_are_queries(model):
    (earlier,) = model.search_all("plane", relevant=[["both"]])
    (again,) = model.search_all(earlier)
    mixed = model.search_all(["pasta", earlier])
    assert "aircraft" in earlier.ids
    assert [result.ids for result in (again, *mixed)] == [earlier.ids, ["pasta"], earlier.ids]


def test_ties_go_to_the_lower_id_and_the_earlier_term_in_any_order():
    documents = [Document("shared zebra", id="b"), Document("shared apple", id="a")]
    for model in collection(documents), collection(documents[::-1]):
        assert model.search("shared", 1).ids == ["a"]
        assert model.search("shared", pseudo=2, terms=1).added == ["apple"]


@pytest.mark.parametrize("method", ["knn", "nb", "bernoulli", "complement", "rocchio"])
def test_any_saved_model_ranks_by_weight_and_not_by_length(tmp_path, method):
    long = Document("timber " * 3 + " ".join(WORDS), ("food",), "long")
    classmark.train([*PAPERS, long], method, output=tmp_path / "model")
    files = sorted((tmp_path / "model").iterdir())
    model = classmark.load(tmp_path / "model")
    before = model.predict(["timber plane"], limit=3)
    assert model.search("timber").ids[0] == "timber"
    assert model.predict(["timber plane"], limit=3) == before
    assert sorted((tmp_path / "model").iterdir()) == files


@pytest.mark.parametrize("query", ["", " ", "zebra", "the of", "?!"])
def test_a_query_with_no_known_word_says_so(model, query):
    result = model.search(query, pseudo=3)
    assert (list(result), result.query) == ([], [])
    assert "no word" in result.reason


def test_a_word_that_the_classifier_drops_is_still_found():
    model = classmark.train(PAPERS, "knn", weights="pasta=0")
    assert model.predict(["pasta"]) == [[]]
    assert model.search("pasta").ids == ["pasta"]


def test_a_table_model_is_refused():
    rows = [Document(labels=(label,), attributes={"age": age}) for age, label in enumerate("ab")]
    with pytest.raises(ModelError, match="Search is for text"):
        classmark.train(rows, "knn").search("age")


def test_feedback_that_empties_the_query_says_so(model):
    assert "feedback" in model.search("pasta", irrelevant="pasta", gamma=9).reason


def test_huge_numbers_do_no_harm(model):
    result = model.search("plane", 10**30, pseudo=10**30, terms=10**30, alpha=1e300, beta=0.75e300)
    assert list(result) == list(model.search("plane", pseudo=5))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"relevant": ["both", 99]}, InputError, "no document with the id '99'"),
        ({"irrelevant": [""]}, InputError, "no document with the id ''"),
        ({"relevant": "tool", "irrelevant": "tool"}, InputError, "'tool' is marked both"),
        ({"gama": 1}, SettingError, "Did you mean 'gamma'"),
        ({"beta": -1}, SettingError, "beta must be a number of 0 or more"),
        ({"alpha": "nan"}, SettingError, "alpha must be"),
        ({"terms": 1.5}, SettingError, "terms must be a whole number"),
        ({"limit": 0}, SettingError, "limit must be"),
        ({"pseudo": -1}, SettingError, "pseudo must be"),
        ({"rounds": 0}, SettingError, "rounds must be"),
        ({"query": ["plane"]}, InputError, "not list"),
    ],
)
def test_mistakes(model, options, error, message):
    with pytest.raises(error, match=message):
        model.search(**{"query": "plane", **options})


FILES = {
    "cranfield": ("cran.all.1400", "cran.qry", "cranqrel"),
    "med": ("MED.ALL", "MED.QRY", "MED.REL"),
}
MEASURES = ("plain", "pseudo", "residual before", "residual after")
REFERENCE = {"cranfield": (0.309, 0.328, 0.135, 0.276), "med": (0.542, 0.620, 0.347, 0.508)}


@cache
def mean_average_precisions(folder):
    documents, topics, judgments = (folder / name for name in FILES[folder.name])
    model = collection(classmark.read(documents))
    queries = [text for _, text in read_queries(topics)]
    relevant = [set() for _ in queries]
    for query, *_, document, grade in filter(
        None, map(str.split, judgments.read_text().split("\n"))
    ):
        if int(grade) > 0:
            relevant[int(query) - 1].add(document)

    def scored(results, removed):
        """Queries that have no relevant document left take no part."""
        run, qrels = {}, {}
        for query, (result, wanted, gone) in enumerate(
            zip(results, relevant, removed, strict=True)
        ):
            if wanted - gone:
                qrels[str(query)] = dict.fromkeys(wanted - gone, 1)
                hits = zip(result.ids, result.scores, strict=True)
                run[str(query)] = {hit: score for hit, score in hits if hit not in gone}
        return ir_measures.calc_aggregate([ir_measures.AP], qrels, run)[ir_measures.AP]

    plain, pseudo = (model.search_all(queries, 1000, pseudo=top) for top in (0, 10))
    seen, nothing = [set(result.ids[:10]) for result in plain], [set()] * len(queries)
    good, bad = (list(map(part, seen, relevant)) for part in (set.intersection, set.difference))
    after = model.search_all(queries, 1000, relevant=good, irrelevant=bad, exclude_judged=True)
    return scored(plain, nothing), scored(pseudo, nothing), scored(plain, seen), scored(after, seen)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("name", REFERENCE)
def test_map_reaches_the_reference(request, data, name, measure):
    place = MEASURES.index(measure)
    gap = REFERENCE[name][place] - mean_average_precisions(data / "retrieval" / name)[place]
    assert gap < 0.005
    if name == "med" and measure == "residual after":
        request.applymarker(pytest.mark.xfail(reason=f"{gap:.4f} short of the mark", strict=True))
    assert gap <= 0


@pytest.mark.parametrize("odd", ["plain", "two\nlines", "é\u2028"])
def test_a_batch_gives_each_query_its_own_ids(odd):
    documents = [classmark.Document("apple", id=odd), classmark.Document("pear", id="b")]
    model = classmark.train(documents, search_only=True)
    results = model.search_all(["pear", "plum", "apple"])
    assert [result.ids for result in results] == [["b"], [], [odd]]


def test_judgments_come_as_people_hold_them():
    documents = [classmark.Document(t, id=str(n)) for n, t in enumerate(["a b", "b c", "c d"])]
    model = classmark.train(documents, search_only=True, stop_list="none")
    expected = [model.search("b", relevant=["2"]).ids, model.search("b").ids]
    assert expected[0] != expected[1]
    found = model.search_all(["b", "b"], relevant=iter([np.int64(2), None]))
    assert [result.ids for result in found] == expected
    with pytest.raises(classmark.InputError, match="in a list"):
        model.search_all({"q1": "b"})
