"""Jobs on threads share one engine's processes."""

import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np

from parity.engines.client import Engine
from parity.engines.connections import Connections
from parity.execution.jobs.threads import Threads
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


def test_dropping_the_results_ends_a_job_that_waits_on_a_hung_engine(here, cache):
    (here / "hangs.py").write_text(
        "import pathlib, time\n"
        "class Hangs:\n"
        "    def identity(self): return {'name': 'hangs', 'version': '1'}\n"
        "    def play(self, request): pathlib.Path('hung').touch(); time.sleep(600)\n"
    )

    errors = []

    def work(hangs):
        try:
            return hangs and engine.play(KNIGHT, {}, np.arange(5))
        except CancelledError as error:
            errors.append(error)

    with Engine("hangs:Hangs", cache, timeout=600) as engine:
        results = Threads(engine).map(work, [(0, True), (1, False)])
        assert next(results) == (1, False)
        while not (here / "hung").exists():
            threading.Event().wait(0.01)
        results.close()
        assert len(errors) == 1


def test_closing_cancels_a_start_that_is_under_way(here):
    program = "import pathlib, time; input(); pathlib.Path('asked').touch(); time.sleep(600)"
    connections = Connections([sys.executable, "-c", program], 1)
    with ThreadPoolExecutor(1) as threads:
        starting = threads.submit(connections.start, 0, 20)
        while not (here / "asked").exists() and not starting.done():
            threading.Event().wait(0.01)
        connections.close()
        assert isinstance(starting.exception(), CancelledError)
