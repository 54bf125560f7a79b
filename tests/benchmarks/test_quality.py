import gzip
import json
from dataclasses import replace

import pytest

from benchmarks.options import Options
from benchmarks.suites import quality


@pytest.fixture
def options(tmp_path):
    """A corpus in which one test record of four carries the other topic's label."""
    topics = {"cards": "my card is lost", "rates": "exchange rate today", "fees": "monthly charge"}
    train = [{"text": text, "labels": [label]} for label, text in topics.items()]
    test = [*train, {"text": topics["cards"], "labels": ["rates"]}]
    (tmp_path / "banking77").mkdir()
    for name, records in [("train", train), ("test", test)]:
        lines = "".join(json.dumps(record) + "\n" for record in records)
        (tmp_path / "banking77" / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return Options(tmp_path, tmp_path / "work", corpus_names=["banking77"], tool_names=["svm"])


def test_a_kept_result_is_reused_and_marked(options):
    [first] = quality.run(options)
    assert first["accuracy"] == "**0.750**"
    [second] = quality.run(replace(options, reuse=True))
    assert second == first | {"Note": "reused from an earlier run"}


def test_a_missing_peer_is_skipped_visibly(options, monkeypatch):
    monkeypatch.delenv("CLASSMARK_ANNIF", raising=False)
    [row] = quality.run(replace(options, tool_names=["annif"]))
    assert row["Note"].startswith("skipped: set CLASSMARK_ANNIF")


def test_a_folder_that_the_benchmark_did_not_make_is_left_alone(options):
    with pytest.raises(FileExistsError):
        replace(options, work=options.data).empty_folder("banking77")
    assert (options.data / "banking77" / "train.jsonl.gz").exists()
