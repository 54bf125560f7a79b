"""Run as a script: random editions, merges, additions and removals, each first tried with a kill.

Usage: edition_sequences.py FOLDER

After every step the stored labels must be a plain reference's. It prints what the kills left.
"""

import copy
import json
import os
import random
import signal
import sys
from collections import Counter
from pathlib import Path

from command_line import write_jsonl
from interrupted_commands import NEVER_STOPPED, attempt, run, stop_at

import classmark
from classmark.store.folder import verify

METHODS, STEPS = ("auto", "knn", "nb", "linear", "gis", "auto"), 25


class Reference:
    def __init__(self):
        self.names = {f"c{n}": f"name{n}" for n in range(12)}
        #: The retired concepts' replacements, and the user's own merges.
        self.retired, self.merges = {}, {}
        self.dropped, self.documents = set(), {}

    def successor(self, label):
        if label not in self.retired and label not in self.merges:
            return label
        ends = set(map(self.successor, self.retired.get(label, ())))
        if len(ends) == 1 and None not in ends:
            return ends.pop()
        return self.successor(self.merges[label]) if label in self.merges else None

    def current(self):
        return [uri for uri in self.names if self.successor(uri) == uri]

    def settle(self):
        self.merges = {old: new for old, new in self.merges.items() if self.successor(new)}
        for key, labels in self.documents.items():
            self.documents[key] = {self.successor(label) or label for label in labels}

    def edition(self, chance, path):
        for _ in range(chance.randint(1, 3)):
            one, *others = chance.sample(self.current(), 3)
            self.names[f"c{len(self.names)}"] = self.names[one]
            self.names[one] = f"name{chance.randrange(99)}"
            if chance.random() < 0.7:
                self.retired[one] = others[: chance.choice([0, 1, 1, 1, 2])]
                if not self.retired[one] and chance.random() < 0.5:
                    self.dropped.add(one)
        rows = [
            {"id": uri, "label": name, "deprecated": uri in self.retired}
            | {"replaced_by": "|".join(self.retired.get(uri, ())), "broader": "c0"}
            for uri, name in self.names.items()
            if uri not in self.dropped
        ]
        return write_jsonl(path, chance.sample(rows, len(rows)))

    def additions(self, chance, path, count):
        records = []
        for _ in range(count):
            labels = chance.sample([*self.names, "plain1", "plain2"], chance.randint(1, 2))
            key = f"d{chance.getrandbits(40)}"
            self.documents[key] = set(labels)
            words = [f"{label}x{chance.randrange(3)}" for label in labels]
            records.append({"id": key, "text": " ".join([key, *words]), "labels": labels})
        return write_jsonl(path, records)

    def step(self, chance, folder):
        """Change the reference, and return the command that does the same to the model."""
        model, kind = folder / "model", chance.choice(["edition", "merge", "add", "remove"])
        if kind == "edition":
            return ["vocabulary", model, self.edition(chance, folder / "edition.jsonl")]
        if kind == "add":
            return ["add", model, self.additions(chance, folder / "more.jsonl", 4)]
        if kind == "remove":
            del self.documents[key := chance.choice(sorted(self.documents))]
            return ["remove", model, key]
        old = chance.choice(sorted(set().union(*self.documents.values())))
        new = chance.choice([uri for uri in self.current() if uri != old])
        if old in self.names and len(self.current()) < 6:
            return self.step(chance, folder)
        if old in self.names:
            self.merges[old] = new
        for labels in self.documents.values():
            if old in labels:
                labels ^= {old} | {new} - labels
        return ["relabel", model, old, "--to", new]

    def state(self):
        return self.documents, {uri: self.names[uri] for uri in self.current()}


def state(path):
    verify(path)
    model = classmark.load(path)
    documents, labels = list(model.documents()), model.index.labels
    rows = zip(labels.uris, labels.names, labels.retired, strict=True)
    current = {uri: name for uri, name, retired in rows if uri and not retired}
    for prediction in model.predict(documents[:9], limit=99, threads=1):
        assert all(suggestion.uri in (None, *current) for suggestion in prediction)
    return {document.id: set(document.labels) for document in documents}, current


def sequence(seed, method, folder):
    chance, reference, path = random.Random(seed), Reference(), folder / "model"
    vocabulary = reference.edition(chance, folder / "edition.jsonl")
    corpus = reference.additions(chance, folder / "more.jsonl", 90)
    train = ["train", corpus, "--vocabulary", vocabulary, "--method", method, "--replace"]
    assert run([*train, "-o", path]) == 0
    reference.settle()
    for _ in range(STEPS):
        old = copy.deepcopy(reference.state())
        words, at = reference.step(chance, folder), chance.randrange(40)
        reference.settle()
        code = attempt(words, lambda reached, at=at: stop_at(at, "kill", path, reached))
        assert code in (NEVER_STOPPED, -signal.SIGKILL), (seed, words, code)
        is_old = code != NEVER_STOPPED and state(path) == old
        if is_old:
            assert run(words) == 0
        assert state(path) == reference.state(), (seed, words)
        if code != NEVER_STOPPED:
            yield f"{words[0]} {'old' if is_old else 'new'}"


if __name__ == "__main__":
    os.fsync = lambda descriptor: None
    outcomes = Counter()
    for seed, method in enumerate(METHODS):
        outcomes.update(sequence(seed, method, Path(sys.argv[1])))
    Path(sys.argv[1], "outcomes.json").write_text(json.dumps(outcomes))
