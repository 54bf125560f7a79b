"""Runs ASReview and cleanlab, in the environment that CLASSMARK_REVIEW_PEERS names.

That environment's Python runs this file as a script, with a JSON job on standard input.
"""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

VARIABLE = "CLASSMARK_REVIEW_PEERS"
SKIPPED = f"skipped: set {VARIABLE} (see benchmarks/README.md)"


def available() -> bool:
    return bool(os.environ.get(VARIABLE))


def call(peer: str, **job: Any) -> tuple[str, Any]:
    """Return the peer's name with its version, and its result."""
    command = [Path(os.environ[VARIABLE], "bin", "python"), "-P", __file__, peer]
    done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True)
    done.check_returncode()
    version, result = json.loads(done.stdout.splitlines()[-1])
    return f"{peer} {version}", result


def _asreview(
    titles: list[str], texts: list[str], included: list[bool], starts: list[list[int]], batch: int
) -> list[list[int]]:
    """Return, for each start, the order in which its default model reads up to the last include."""
    import asreview
    import pandas as pd
    from asreview.models.models import get_ai_config

    table, orders = pd.DataFrame({"title": titles, "abstract": texts}), []
    for start in starts:
        cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
        cycle.n_query = batch
        labels = pd.Series(included).astype(int)
        simulation = asreview.Simulate(table, labels, cycle, print_progress=False)
        simulation.label(start)
        simulation.review()
        orders.append([int(record) for record in simulation._results["record_id"]])
    return orders


def _cleanlab(texts: list[str], labels: list[str]) -> dict[str, list[int]]:
    """Return the documents by label quality, from five folds of logistic regression on tf-idf."""
    import numpy as np
    from cleanlab.rank import get_label_quality_scores
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    features = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    numbers = np.unique(labels, return_inverse=True)[1]
    chances = cross_val_predict(LogisticRegression(C=10), features, numbers, method="predict_proba")
    return {
        method: np.argsort(get_label_quality_scores(numbers, chances, method=method)).tolist()
        for method in ("self_confidence", "normalized_margin")
    }


if __name__ == "__main__":
    name = sys.argv[1]
    outcome = {"asreview": _asreview, "cleanlab": _cleanlab}[name](**json.load(sys.stdin))
    print(json.dumps([metadata.version(name), outcome]))
