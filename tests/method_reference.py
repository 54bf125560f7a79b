"""Random corpora, and dense views of them for the slow references of the methods."""

import numpy as np

import classmark


def random_counts(seed, documents=40, terms=12, labels=3, multilabel=False):
    """Counts in which every term and label occurs, and documents x labels as booleans."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(0.6, (documents, terms))
    counts[np.arange(documents), np.arange(documents) % terms] += 1
    members = np.eye(labels, dtype=bool)[np.arange(documents) % labels]
    if multilabel:
        members |= rng.random(members.shape) < 0.25
    return counts, members


def texts_of(counts):
    return [" ".join(f"w{t}" for t, n in enumerate(row) for _ in range(n)) for row in counts]


def labels_of(members):
    return [[f"c{label}" for label in np.flatnonzero(row)] for row in members]


def trained(counts, members, method, **settings):
    pairs = zip(texts_of(counts), labels_of(members), strict=True)
    documents = [
        classmark.Document(text, tuple(labels), f"{at:04}")
        for at, (text, labels) in enumerate(pairs)
    ]
    return classmark.train(documents, method, **settings)


def scores_of(model, documents, labels=3):
    """Documents x labels c0, c1..., with 0 for a label that is not given."""
    table = np.zeros((len(documents), labels))
    for row, prediction in zip(table, model.predict(documents, limit=labels), strict=True):
        for suggestion in prediction:
            row[int(suggestion.label[1:])] = suggestion.score
    return table


def unit(rows):
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)


def accuracy(model, documents, labels):
    found = [p[0].label if p else None for p in model.predict(documents)]
    return np.mean([mine == str(true) for mine, true in zip(found, labels, strict=True)])
