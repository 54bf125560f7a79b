"""A real Dask scheduler and workers, as processes that listen on the loopback interface only."""

import json
import subprocess
import sys
import time

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Processes:
    def __init__(self, folder):
        self._folder, self._started, self.workers = folder, [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()

    def start(self, workers):
        """Start the scheduler and some workers, and return its address."""
        contact = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        for _ in range(workers):
            self.add_worker()
        while self.scheduler.poll() is None:
            try:
                return json.loads(contact.read_text())["address"]
            except (FileNotFoundError, ValueError):
                time.sleep(0.05)
        raise RuntimeError((self._folder / "dask.log").read_text())

    def add_worker(self):
        options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
        places = ["--scheduler-file", self._folder / "scheduler.json", "--local-directory", "."]
        self.workers.append(self._start("worker", *options, *places))

    def _start(self, *words):
        with (self._folder / "dask.log").open("a") as log:
            command = [sys.executable, "-m", "dask", *map(str, words), *_LOOPBACK]
            self._started.append(subprocess.Popen(command, cwd=self._folder, stderr=log))
        return self._started[-1]
