"""Run as a script: stops each command at every step, and prints what each stop left, as JSON.

Usage: interrupted_commands.py kill|random|interrupt|full FOLDER

Each try is a fork of this process, which has run the command once and so has it all loaded.
"""

import errno
import gc
import itertools
import json
import os
import random
import resource
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path

from command_line import write_jsonl
from updating import examples, record, scores

import classmark
from classmark.cli.main import main as command
from classmark.store.folder import revision_of, verify
from classmark.store.manifest import LOCK, MANIFEST, read_manifest

RANDOM_MOMENTS = 50
NEVER_STOPPED, CRASHED = 70, 71
QUERIES = examples("test")[:3]


def state(path):
    if not (path / MANIFEST).exists():
        return None
    verify(path)
    model = classmark.load(path)
    return model.history, list(model.documents()), scores(model, QUERIES, limit=3, threads=1)


def run(words):
    try:
        command(["-q", *map(str, words), "--threads", "1"])
    except SystemExit as stopped:
        return stopped.code


def stop_at(step, how, path, reached):
    """A step is any call that creates, flushes, renames or deletes something in the folder."""
    steps = itertools.count()

    def arrive(writes):
        if (writes or how != "full") and next(steps) == step:
            reached.append(step)
            if how == "full":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            signal.raise_signal(signal.SIGKILL if how == "kill" else signal.SIGINT)

    def audit(event, arguments):
        changes = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir")
        if (changes or event == "open") and str(arguments[0]).startswith(str(path)):
            creates = event == "open" and arguments[2] & os.O_CREAT
            if changes or creates:
                arrive(creates or event == "os.rename")

    os.fsync = lambda descriptor: arrive(True)
    sys.addaudithook(audit)


def attempt(words, prepare, kill_after=None):
    """The exit code of a child that runs the command. `prepare` notes there that it was stopped."""
    if (pid := os.fork()) == 0:
        try:
            reached = []
            prepare(reached)
            code = run(words)
            os._exit(code if reached or code else NEVER_STOPPED)
        finally:
            traceback.print_exc()
            os._exit(CRASHED)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def tries(how, words, path, reset):
    if how == "random":
        moments, stopped = random.Random(words[0]), 0
        reset()
        began = time.monotonic()
        attempt(words, lambda _: None)
        span = time.monotonic() - began
        while stopped < RANDOM_MOMENTS:
            reset()
            code = attempt(words, lambda _: None, moments.uniform(0, span))
            if code != NEVER_STOPPED:
                stopped += 1
                yield code
        return
    for step in itertools.count():
        reset()
        code = attempt(words, lambda reached, step=step: stop_at(step, how, path, reached))
        if code == NEVER_STOPPED:
            break
        yield code
    if how == "full":  # The system itself cuts a write short, part of the way through a file.
        reset()
        yield attempt(words, lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))


def outcomes(how, start, words, path):
    def reset():
        shutil.rmtree(path, ignore_errors=True)
        if start:
            shutil.copytree(start, path)

    reset()
    old = state(path)
    assert run(words) == 0
    new = state(path)
    assert new != old
    gc.freeze()  # Or each child would copy every page that it sweeps.
    for code in tries(how, words, path, reset):
        # The old manifest holds the old checksums, so to verify it is to know it.
        untouched = start and revision_of(path) == revision_of(start) and verify(path)
        found = old if untouched else state(path)
        # The next writer finds no lock in its way, and clears what was left.
        if found is None:
            assert run(words) == 0
        with classmark.edit(path):
            names = {file.name for file in path.iterdir()}
        assert names - {LOCK, MANIFEST} == read_manifest(path).files
        yield code, "old" if found == old else "new" if found == new else "neither"


def main(how, folder):
    folder, documents = Path(folder), examples("train")[::6]
    path, auto, plain = folder / "model", folder / "auto", folder / "plain"
    # One label each, so that no threshold is learned and each try is quick.
    single = [record(document) | {"labels": document.labels[:1]} for document in documents]
    more = write_jsonl(folder / "more.jsonl", single[:2])
    classmark.train(documents, output=auto)
    classmark.train(single, "linear", output=plain)
    with classmark.edit(plain) as model:
        model.remove(documents[0].id)
    train = ["train", more, "-o", path, "--method", "knn", "--replace"]
    commands = {
        "first train": (None, train),
        "train": (plain, train),
        "add": (auto, ["add", path, more]),
        "remove": (auto, ["remove", path, documents[1].id]),
        "refit": (plain, ["refit", path]),
    }
    if how == "random":
        del commands["first train"]
    print(json.dumps({name: list(outcomes(how, *job, path)) for name, job in commands.items()}))


if __name__ == "__main__":
    os.fsync = lambda descriptor: None  # Only a power cut could tell, and waiting is slow.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main(*sys.argv[1:])
