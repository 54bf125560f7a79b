"""Run as a script: for each step of a write, makes FOLDER/step and is stopped at that step.

Usage: interrupted_writer.py kill|interrupt|full FOLDER [MODEL_TO_START_FROM]
"""

import errno
import itertools
import os
import shutil
import signal
import sys
import traceback
from pathlib import Path

import filelock  # noqa: F401  Loaded once here, and not in each child.
import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.runtime.errors import ModelError
from classmark.store.folder import Writer

WRITES = {"open", "mkdir", "write", "writelines", "fsync", "replace"}
CALLS = WRITES | {"flock", "close", "__exit__", "unlink", "rmdir"}
FINISHED, STOPPED, WENT_WRONG = 0, 10, 11


def write_version_two(path, arm):
    arm("entering")
    with Writer(path) as writer:
        arm("inside")
        kept = writer.current.bundles["kept"] if writer.current else Bundle({"n": np.arange(9)})
        streamed = writer.put(Bundle({"n": np.full(20_000, 2)}))
        last = Bundle({"n": np.full(3, 2)})
        writer.commit({"n": 2}, {"kept": kept, "streamed": streamed, "last": last})


def child(how, path, step):
    steps = itertools.count()
    reached = []

    def watch(frame, event, function):
        before = event == "c_call"
        if not before and event != "c_return":
            return
        wanted = (
            before and function.__name__ in WRITES if how == "full" else function.__name__ in CALLS
        )
        if wanted and next(steps) == step:
            reached.append(step)
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if how == "interrupt":
                raise KeyboardInterrupt
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def arm(stage):
        # An exception thrown into the lock's own code would test that library, and not ours.
        if stage == "inside" or how == "kill":
            sys.setprofile(watch)

    try:
        write_version_two(path, arm)
    except (KeyboardInterrupt, ModelError):
        return STOPPED if reached else WENT_WRONG
    return STOPPED if reached else FINISHED


def main(how, folder, start=None):
    for step in itertools.count():
        path = Path(folder, str(step))
        if start:
            shutil.copytree(start, path)
        if (pid := os.fork()) == 0:
            try:
                os._exit(child(how, path, step))
            finally:
                traceback.print_exc()
                os._exit(WENT_WRONG)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status == FINISHED:
            print(step)
            return
        assert status == (-signal.SIGKILL if how == "kill" else STOPPED), (step, status)


if __name__ == "__main__":
    main(*sys.argv[1:])
