"""Jobs on threads share one engine's processes."""

import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import pytest

from parity.engines.client import Engine
from parity.engines.connections import Connections
from parity.execution.threads import Threads
from parity.model.script import Play, Script

KNIGHT = Script(source_format="test", plays=[Play(tick=10, side=0, card="Knight", x=6500, y=10500)])


def test_each_job_gets_its_own_answer(cache):
    with Engine("royalesim", cache, processes=2) as engine:
        ticks = [40 * k for k in range(1, 9)]
        found = Threads(engine).map(
            lambda last: engine.play(KNIGHT, {}, np.array([last])), zip(ticks, ticks, strict=True)
        )
        together = {last: played.table.digest() for last, played in found}
        assert together == {last: engine.play(KNIGHT, {}, np.array([last])).table.digest() for last in ticks}
        assert len(set(together.values())) == len(ticks)


def test_an_error_ends_a_job_that_waits_on_a_hung_engine(here, cache):
    (here / "hangs.py").write_text(
        "import pathlib, time\n"
        "class Hangs:\n"
        "    def identity(self): return {'name': 'hangs', 'version': '1'}\n"
        "    def census(self, request): pathlib.Path('hung').touch(); time.sleep(600)\n"
    )

    def work(hangs):
        if hangs:
            return engine.census({})
        while not (here / "hung").exists():
            threading.Event().wait(0.01)
        raise KeyError("the other job")

    with Engine("hangs:Hangs", cache, timeout=600) as engine, pytest.raises(KeyError):
        list(Threads(engine).map(work, [(0, True), (1, False)]))


def test_closing_cancels_a_start_that_is_under_way(here):
    program = "import pathlib, time; input(); pathlib.Path('asked').touch(); time.sleep(600)"
    connections = Connections([sys.executable, "-c", program], 1)
    with ThreadPoolExecutor(1) as threads:
        starting = threads.submit(connections.start, 0, 20)
        while not (here / "asked").exists() and not starting.done():
            threading.Event().wait(0.01)
        connections.close()
        assert isinstance(starting.exception(), CancelledError)
