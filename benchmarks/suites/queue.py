"""From a decision to the next record with its explained labels, over HTTP, with 10,000 waiting.

The client makes the page's calls, one after another: it saves the decision, takes the next record,
and asks for its labels and their evidence. The model learns and the queue reorders meanwhile. The
baseline is one explained prediction of the same records, once the server is idle.
"""

import json
import statistics
import time
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

import httpx

from benchmarks import load
from benchmarks.corpora import records
from benchmarks.options import Options
from benchmarks.report import Row, ratio, seconds
from benchmarks.tools.ours import PROGRAM, train_command

WAITING, DECISIONS = 10_000, 60
#: Between seeing a record and deciding it. With none, the server is never idle.
READING_SECONDS = (0.0, 1.0)


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("medline"):
        folder = options.empty_folder(corpus.name, "queue")
        train_command(corpus, "auto", folder / "model", options.threads)()
        # The test set is smaller than the queue, so its records repeat under other ids.
        waiting = list(islice(cycle(records(corpus.test)), WAITING))
        lines = (json.dumps({"id": f"q{n}", "text": text}) for n, (text, _) in enumerate(waiting))
        (folder / "waiting.jsonl").write_text("\n".join(lines))
        serve = [PROGRAM, "serve", "model", "--learn", "--queue", "waiting.jsonl"]
        with load.serving([*serve, "--threads", options.threads], folder) as server:
            address = f"http://{load.HOST}:{server.port}/api/projects/model/"
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
                for pause in READING_SECONDS:
                    cells = _measure(client, [labels for _, labels in waiting], pause)
                    yield {"Corpus": corpus.name, "Reading s": f"{pause:g}"} | cells


def _measure(client: httpx.Client, labels: list[list[str]], pause: float) -> Row:
    def post(path: str, **body: Any) -> Any:
        return client.post(path, json=body).raise_for_status().json()

    def explain(text: str) -> None:
        post("predict", documents=[{"text": text}], limit=20, explain=True)

    queue = f"queues/{client.get('queues').json()['queues'][0]['key']}"
    (record,), texts, steps = post(f"{queue}/next", reviewer="benchmark")["records"], [], []
    for _ in range(DECISIONS):
        time.sleep(pause)
        start = time.perf_counter()
        post(f"{queue}/decisions", id=record["id"], labels=labels[record["position"]])
        (record,) = post(f"{queue}/next", reviewer="benchmark")["records"]
        post("predict", documents=[{"text": record["text"]}])
        explain(record["text"])
        steps.append(time.perf_counter() - start)
        texts.append(record["text"])
    while client.get(queue).json()["untaught"]:
        time.sleep(0.5)
    time.sleep(3)  # For the last reordering.
    alone = []
    for text in texts:
        start = time.perf_counter()
        explain(text)
        alone.append(time.perf_counter() - start)
    step, baseline = statistics.median(steps), statistics.median(alone)
    slow, slow_baseline = (statistics.quantiles(times, n=20)[-1] for times in (steps, alone))
    return {
        "Median ms": seconds(1e3 * step), "Explained prediction ms": seconds(1e3 * baseline),
        "Ratio": ratio(step, baseline), "95% ms": seconds(1e3 * slow),
        "Ratio at 95%": ratio(slow, slow_baseline),
    }  # fmt: skip
