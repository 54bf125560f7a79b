import ir_measures
import pytest
from command_line import runner, write_jsonl

import classmark
from classmark.settings.settings import SEARCH_DEFAULTS

PAPERS = [
    {
        "id": "1",
        "title": "Planes",
        "text": "A plane is an aircraft with engines.",
        "labels": ["air"],
    },
    {"id": "2", "text": "Aircraft engines make noise."},
    {"id": "3", "text": "This plane smooths rough timber boards."},
    {"id": "my notes", "title": "\x1b[2JRed\nink", "text": "Pasta\x07"},
]


@pytest.fixture
def search(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = runner(capsys)
    corpus = write_jsonl(tmp_path / "papers.jsonl", PAPERS)
    options = [f"--set={key}={value}" for key, value in SEARCH_DEFAULTS.items()]
    assert (
        run("train", corpus, "-o", "model", "--method", "knn", "--search-only", *options).code == 0
    )
    return lambda *words: run("search", "model", *words)


def ids(outcome):
    return [hit["id"] for hit in outcome.records()]


def test_jsonl_is_the_librarys_hits(search):
    hits = search("planes", "--format", "jsonl").records()
    assert hits == [hit.as_dict() for hit in classmark.load("model").search("planes")]
    assert [hit["id"] for hit in hits] == ["1", "3"]
    assert list(hits[0]) == ["id", "score", "title", "snippet", "labels"]


def test_the_table_shows_the_added_words_the_query_and_the_hits(search):
    added, query, first, snippet, labels, *_ = search("plane", "--relevant", "1").out.splitlines()
    assert added.startswith("Added terms: aircraft, engines")
    assert query.startswith("Refined query: plane 0.")
    assert first.split()[1:] == ["1", "Planes"]
    assert (snippet.strip(), labels.strip()) == (PAPERS[0]["text"], "Labels: air")


def test_jsonl_keeps_added_words_on_standard_error(search):
    outcome = search("plane", "--relevant", "1", "--format", "jsonl")
    assert "2" in ids(outcome)
    assert "Added terms: aircraft, engines" in outcome.err


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("plane --limit 1", {"1"}),
        ("plane --pseudo 1 --set terms=0", {"1", "3"}),
        ("plane --pseudo 1 --set beta=0", {"1", "3"}),
        ("plane --relevant 1 --irrelevant 3 --exclude-judged", {"2"}),
        ("--relevant 2 --relevant 3 --exclude-judged", {"1"}),
        ("noise --pseudo 2", {"1", "2"}),
        ("noise --pseudo 2 --rounds 2", {"1", "2", "3"}),
    ],
)
def test_options(search, words, expected):
    assert set(ids(search(*words.split(), "--format", "jsonl"))) == expected


@pytest.mark.parametrize(
    "content",
    ["q1\tplane\nq2\tzebra\nq3\tpasta\n", ".I q1\n.W\nplane\n.I q2\n.W\nzebra\n.I q3\n.W\npasta\n"],
)
def test_a_file_of_queries_gives_a_trec_run(search, tmp_path, content):
    (tmp_path / "queries").write_text(content)
    outcome = search("--queries", "queries")
    run = [(hit.query_id, hit.doc_id) for hit in ir_measures.read_trec_run(outcome.out)]
    assert run == [("q1", "1"), ("q1", "3"), ("q3", "my%20notes")]
    assert [line.split()[3] for line in outcome.out.splitlines()] == ["1", "2", "1"]
    assert "No hits for query q2" in outcome.err
    hits = search("--queries", "queries", "--pseudo", "1", "--format", "jsonl").records()
    assert [hit["query"] for hit in hits] == ["q1", "q1", "q1", "q3"]


def test_a_query_with_no_known_word_says_so(search):
    outcome = search("zebra", "--format", "jsonl")
    assert outcome.records() == []
    assert "No hits: the query has no word" in outcome.err


def test_stored_text_cannot_drive_the_terminal(search):
    out = search("pasta").out
    assert "Red ink" in out
    assert all(line.isprintable() for line in out.split("\n"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Give a QUERY"),
        ("plane --relevant 9", "no document with the id '9'"),
        ("plane --set bta=1", "Did you mean 'beta'?"),
        ("plane --set threads=1", "Unknown search setting 'threads'"),
        ("plane --set gamma=lots", "gamma must be a number"),
        ("plane --limit 0", "--limit"),
        ("plane --queries papers.jsonl", "not with a QUERY"),
        ("--queries missing.tsv", "missing.tsv"),
        ("--queries papers.jsonl", "papers.jsonl, line 1"),
    ],
)
def test_mistakes(search, words, message):
    assert message in search(*words.split()).error()
