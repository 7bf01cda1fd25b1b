"""Lets one test after another use the same royalesim worker, since starting one takes longer than most battles."""

import os
from pathlib import Path

from parity.engines.channel import Channel
from parity.engines.launch import command_for
from parity.execution.jobs.pool import Pool

UNSEEN_BY_WORKERS = ("PYTEST_CURRENT_TEST", "PARITY_CACHE")
INSTALLED = command_for("royalesim", Path())
_idle = {}


class _Borrowed:
    """Closing it hands the worker on, unless its last request broke off."""

    def __init__(self, command):
        environment = {name: value for name, value in os.environ.items() if name not in UNSEEN_BY_WORKERS}
        self._shelf = _idle.setdefault(repr((command, environment)), [])
        self._channel = self._shelf.pop() if self._shelf else Channel(command)
        self._sound = True

    def ask(self, request, seconds):
        self._sound = False
        reply = self._channel.ask(request, seconds)
        self._sound = True
        return reply

    def close(self):
        if self._sound:
            self._shelf.append(self._channel)
        else:
            self._channel.close()


def channel(command):
    """Any other engine, whose start is what a test may be about, gets a process of its own."""
    return _Borrowed(command) if command == INSTALLED else Channel(command)


class _InThisProcess(Pool):
    def map(self, function, jobs):
        return ((label, function(job)) for label, job in jobs)

    def prepare(self, *_):
        pass


def pool(size):
    """With one job a test starts no helper, so its jobs use the lasting worker, and see what it has patched."""
    return Pool(size) if size > 1 else _InThisProcess(size)
