"""Long texts are scored by their passages and by the names in them, and explained by a passage."""

import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tickets import tickets

import classmark
from classmark import Document
from classmark.analysis.passages import LONG_TEXT, PASSAGE, passage_spans, sampled
from classmark.index.folds import assign_folds
from classmark.rankers.auto.ranker import Auto
from classmark.vocabulary.concept import Concept

SHORT = tickets(400, 0, topical=0.5)
BY_LABEL = {
    f"L{n}": [d.text for d in tickets(3000, 1, topical=0.5) if d.labels == (f"L{n}",)]
    for n in range(3)
}


def about(label, characters, seed=0):
    return " ".join(random.Random(seed).choices(BY_LABEL[label], k=characters // 84))


@pytest.fixture(scope="module")
def model():
    concepts = [Concept("urn:bees", "Honey bees"), Concept("urn:silk", "Silk worms")]
    return classmark.train(SHORT, vocabulary=concepts)


@given(st.text("ab 語\n", max_size=40), st.integers(0, 9000))
def test_passages_cover_an_article_once_and_in_order(piece, times):
    text = (piece * times)[:200_000]
    spans = passage_spans(text)
    assert all(a.stop == b.start for a, b in pairwise(spans))
    assert "".join(text[span] for span in spans).strip() == text.strip()
    assert all(span.stop - span.start < 2 * PASSAGE for span in spans) or not text.strip()


@given(st.integers(1, 5000), st.integers(4, 128))
def test_a_sample_has_both_ends_and_no_repeat(count, most):
    places = sampled(count, most).tolist()
    assert places == sorted(set(places))
    assert (len(places), places[0], places[-1]) == (min(count, most), 0, count - 1)


def test_the_start_of_a_text_counts_more_than_its_appendix(model):
    text = about("L0", 8000) + " " + about("L1", 12_000)
    ranked = model.predict([text], limit=10)[0]
    assert [s.label for s in ranked[:2]] == ["L0", "L1"]
    assert 0.8 < sum(s.score for s in ranked) < 1.3


def test_a_name_counts_by_how_often_it_is_used(model):
    parts = [about("L0", 1000, seed) for seed in range(60)]
    text = " ".join([*parts[:9], "silk worms", *(f"{part} honey bees" for part in parts[9:])])
    scores = {s.label: s.score for s in model.predict([text], limit=12)[0]}
    assert max(scores, key=scores.get) == "L0"
    assert scores["Honey bees"] > 3 * scores["Silk worms"]


def test_a_text_scores_the_same_in_any_company(model):
    texts = [about("L0", 30_000), "", SHORT[3].text[:40], " " * 20_000, about("L2", 11_000)]
    alone = [model.predict([text], limit=3)[0].as_json() for text in texts]
    together = model.predict(texts, limit=3)
    assert [prediction.as_json() for prediction in together] == alone
    assert [len(prediction) for prediction in together] == [3, 0, 3, 0, 3]


def test_a_long_text_in_an_unknown_language_gets_no_confident_label(model):
    words = " ".join(f"qx{n}" for n in range(5000))
    assert not model.predict([f"{words} {SHORT[0].text[:6]}"], threshold=0.3)[0]


def hidden_clue(count, seed):
    """Long texts of noise. One sentence, far past the start, has the words that tell the label."""
    draw, documents = random.Random(seed), []
    noise = [d.text for d in tickets(200, seed, topical=0)]
    for n in range(count):
        sentences = draw.choices(noise, k=1200)
        sentences[draw.randrange(200, 1200)] = " ".join(f"clue{n % 2}x{k}" for k in range(8))
        documents.append(Document(". ".join(sentences), (f"kind {'AB'[n % 2]}",), str(n)))
    return documents


def test_a_corpus_of_long_texts_learns_when_the_whole_text_matters(tmp_path):
    classmark.train(hidden_clue(60, 0), output=tmp_path / "m")
    model, test = classmark.load(tmp_path / "m"), hidden_clue(20, 1)
    for trained in (model, model.export(tmp_path / "export")):
        assert [p[0].label for p in trained.predict(test)] == [d.labels[0] for d in test]
    masks = list(assign_folds(model.index, 2) == np.arange(2)[:, None])
    best = model.classifier.ranker.out_of_fold(masks, 1).ids
    held = np.concatenate([np.flatnonzero(mask) for mask in masks])
    assert np.mean(best == model.index.labels_of(held).ids) > 0.9


def test_a_stored_long_text_takes_its_corrected_labels():
    model, text = classmark.train(SHORT[:60]), about("L0", 15_000)
    model.add([(text, "L7")])
    assert model.predict([text])[0][0].label == "L7"


@pytest.mark.parametrize("method", ["auto", "nb"])
def test_an_explanation_points_to_the_passage(model, method):
    model = model if method == "auto" else classmark.train(SHORT, method)
    before, inside = "é語 " + about("L0", 20_000), about("L1", 5000)
    text = f"{before} {inside} {about('L0', 20_000, 1)}"
    evidence = {s.label: s.evidence for s in model.predict([text], 10, explain=True)[0]}["L1"]
    passage = evidence.passage
    assert len(before) - PASSAGE < passage.start < passage.stop < len(before + inside) + PASSAGE
    assert evidence.words
    for word in evidence.words:
        assert all(passage.start <= s.start and s.stop <= passage.stop for s in word.spans)
        assert {text[span.start : span.stop] for span in word.spans} == {word.word}
    assert evidence.as_dict()["passage"]["start"] == passage.start


def test_a_short_text_has_no_passage(model):
    (best,) = model.predict([about("L0", LONG_TEXT - 100)], 1, explain=True)[0]
    assert "passage" not in best.evidence.as_dict()


def test_a_book_is_explained_with_no_more_work_than_a_report(model, monkeypatch):
    features, sizes = Auto.features, []

    def measured(self, batch):
        sizes.append(batch.texts.size)
        return features(self, batch)

    monkeypatch.setattr(Auto, "features", measured)
    costs = []
    for characters in (300_000, 3_000_000):
        sizes.clear()
        model.predict([about("L0", characters)], 1, explain=True)
        costs.append(sum(sizes[1:]))
    assert costs[1] < 1.2 * costs[0]


def test_a_model_of_names_alone_reads_a_long_text():
    names = ("Honey bees", "Silk worms", "Forest fires")
    model = classmark.train(vocabulary=[Concept(f"urn:{n}", name) for n, name in enumerate(names)])
    text = "Silk worms. " + " ".join(f"{about('L0', 500, seed)} honey bees" for seed in range(40))
    assert {s.label for s in model.predict([text], 2)[0]} == {"Honey bees", "Silk worms"}
