"""Engines that go wrong in one way each. The worker loads this file, from the test's folder."""

import json
import os
import sys
import time
from pathlib import Path

from parity.engines.royalesim.worker.adapter import RoyaleSim

TOWERS = [
    (0, 9000, 3000),
    (0, 3500, 6500),
    (0, 14500, 6500),
    (1, 9000, 29000),
    (1, 3500, 25500),
    (1, 14500, 25500),
]


class FewerCards(RoyaleSim):
    def census(self, request):
        census = super().census(request)
        census["loadable"].remove("BattleRam")
        return {**census, "rejected": {"BattleRam": "its charge is not written yet"}}


class Broken(RoyaleSim):
    """Fails on the real battle alone."""

    def play(self, request):
        if request["plays"][0]["tick"] == 172:
            return self.fail()
        return super().play(request)


class Raises(Broken):
    def fail(self):
        raise KeyError("no such buff", "/home/someone/buffs.csv")


class Aborts(Broken):
    def fail(self):
        print("thread panicked at state.rs", file=sys.stderr, flush=True)
        os.abort()


class Hangs(Broken):
    def fail(self):
        Path("hanging").write_text(str(os.getpid()))
        time.sleep(600)


class Garbage(Broken):
    def fail(self):
        return b"<html>"


class KillsItsParent(Broken):
    def fail(self):
        os.kill(os.getppid(), 9)
        os.abort()


class Slow(RoyaleSim):
    """Notes each battle that it begins, and takes its time while a file says so."""

    def play(self, request):
        with Path("begun.txt").open("a") as file:
            file.write(json.dumps(request["plays"][0]["tick"]) + "\n")
        time.sleep(0.5 * Path("slow").exists())
        return super().play(request)


class Still:
    """Troops that stand where they are played. It chatters, which must not reach the protocol."""

    def identity(self):
        print("hello")
        return {"name": "still", "version": "1"}

    def census(self, request):
        return {"loadable": ["Knight", "Giant", "Prince", "DarkPrince"]}

    def place(self, x, y):
        return {"x": x, "y": y}

    def play(self, request):
        frames = []
        for tick in request["ticks"]:
            rows = [(side, "KingTower" if x == 9000 else "PrincessTower", x, y) for side, x, y in TOWERS]
            rows += [(p["side"], p["card"], p["x"], p["y"]) for p in request["plays"] if p["tick"] <= tick]
            entities = [
                {"id": k, "side": s, "card": c, **self.place(x, y)} for k, (s, c, x, y) in enumerate(rows)
            ]
            frames.append({"tick": tick, "entities": entities})
        return {"frames": frames}


class WrongHp(Still):
    def place(self, x, y):
        return {"x": x, "y": y, "hp": 1}


class Nameless(Still):
    def identity(self):
        return {"name": "still", "version": "1", "build": str(os.getpid())}
