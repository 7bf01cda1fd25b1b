"""A toy engine whose troops wait a second and walk up the arena, and adapters that go wrong in one way each."""

import copy
import os
import random

SPEEDS = {"Knight": 60, "Giant": 45, "Musketeer": 60, "Skeletons": 90}
TOWERS = [
    (side, card, x, 32000 - y if side else y)
    for side in (0, 1)
    for card, x, y in (
        ("KingTower", 9000, 3000),
        ("PrincessTower", 3500, 6500),
        ("PrincessTower", 14500, 6500),
    )
]
END = 3600


class Toy:
    pace = 1  # of its troops, against the game's
    tick_ms = 50
    delay = 0

    def identity(self):
        return {"name": "toy", "version": "1", "build": "1"}

    def census(self, request):
        return {"loadable": list(SPEEDS)}

    def row(self, row, age):
        """The rows of one entity, `age` ticks after it was put down."""
        return [row]

    def board(self, plays, tick):
        rows = [({"side": s, "card": c, "x": x, "y": y}, tick) for s, c, x, y in TOWERS]
        for play in plays:
            age = tick - play["tick"] - self.delay
            walked = int(min(max(age * self.tick_ms / 50 - 20, 0), 100) * SPEEDS[play["card"]] * self.pace)
            y = play["y"] + (-walked if play["side"] else walked)
            rows += [({"side": play["side"], "card": play["card"], "x": play["x"], "y": y}, age)] * (age >= 0)
        return [
            given for k, (row, age) in enumerate(rows) for given in self.row({"id": k, "hp": 9, **row}, age)
        ]

    def play(self, request):
        frames = [
            {"tick": t, "entities": self.board(request["plays"], t)} for t in request["ticks"] if t <= END
        ]
        return {"frames": frames, "plays": [{} for p in request["plays"] if p["tick"] <= END], "end": END}


class WrongEngine(Toy):
    """A sound adapter, of an engine that is slow and has its kings out of place."""

    pace = 0.66

    def row(self, row, age):
        return [{**row, "y": row["y"] - 500 * (row["card"] == "KingTower")}]


class Late(Toy):
    delay = 1


class ShortTicks(Toy):
    tick_ms = 33


class Tiles(Toy):
    def row(self, row, age):
        return [{**row, "x": row["x"] // 1000, "y": row["y"] // 1000}]


class Jittery(Toy):
    def row(self, row, age):
        return [{**row, "hp": random.randrange(1000)}]


class UnseededSwarms(Toy):
    def row(self, row, age):
        return [{**row, "x": row["x"] + random.randrange(99) * (row["card"] == "Skeletons")}]


class UnitNames(Toy):
    def row(self, row, age):
        return [{**row, "card": row["card"].replace("Skeletons", "Skeleton")}]


class Projectiles(Toy):
    def row(self, row, age):
        flying = row["card"] == "Musketeer" and age > 200 and age % 20 < 6
        return [row] + [{**row, "id": f"{row['id']}.{age // 20}", "y": row["y"] + age % 20 * 500}] * flying


class Forgetful(Toy):
    def row(self, row, age):
        return [{**row, "hp": age % 2 or None}]


class Selective(Toy):
    def row(self, row, age):
        return [{**row, "hp": None if row["card"] == "Skeletons" else 9}]


class SilentEnd(Toy):
    def play(self, request):
        return {"frames": super().play(request)["frames"]}


class Nameless(Toy):
    def identity(self):
        return {"name": "toy", "version": "1", "build": str(os.getpid())}


class StopsEarly(Toy):
    def limit(self, request):
        return {"stop": {"tick": 150, "reason": "it gets hard here"}}


class FailsMidway(Toy):
    def play(self, request):
        reply = super().play({**request, "ticks": [tick for tick in request["ticks"] if tick < 150]})
        return {**reply, "failure": {"tick": 150, "reason": "no route", "traceback": "at pathfinder.rs:7"}}


class Stepped(Toy):
    """It can be corrected and saved. Its troops walk on from where they are put, and get ids from a counter."""

    sets = ()

    def play(self, request):
        self.start(request)
        return self.advance({"corrections": [], "ticks": request["ticks"]})

    def start(self, request):
        towers = [
            {"id": -2 - k, "side": s, "card": c, "x": x, "y": y, "hp": 9}
            for k, (s, c, x, y) in enumerate(TOWERS)
        ]
        self.plays, self.slots = request["plays"], {}
        self.state = {"tick": 0, "made": 0, "units": {tower["id"]: tower for tower in towers}}
        return {"sets": self.sets}

    def correct(self, unit, correction):
        unit.update({key: correction[key] for key in ("x", "y", "hp") if key in correction})

    def step(self, state):
        state["tick"] += 1
        state["units"] = {key: unit for key, unit in state["units"].items() if unit["hp"]}
        for unit in state["units"].values():
            if 20 < state["tick"] - unit.get("tick", END * 2) <= 120:
                unit["y"] += SPEEDS[unit["card"]] * (-1 if unit["side"] else 1)
        for play in (play for play in self.plays if play["tick"] == state["tick"]):
            state["made"] += 1
            state["units"][state["made"]] = {**play, "kind": "troop", "id": state["made"], "hp": 9}

    def advance(self, request):
        for correction in request["corrections"]:
            self.correct(self.state["units"].get(correction["id"], {}), correction)
        frames = []
        for tick in request["ticks"]:
            while self.state["tick"] < tick:
                self.step(self.state)
            frames.append({"tick": tick, "entities": list(map(dict, self.state["units"].values()))})
        return {"frames": frames}

    def save(self, request):
        self.slots[request["slot"]] = copy.deepcopy(self.state)
        return {}

    def restore(self, request):
        self.state = copy.deepcopy(self.slots[request["slot"]])
        return {}


class KeepsItsHp(Stepped):
    def correct(self, unit, correction):
        super().correct(unit, {key: value for key, value in correction.items() if key != "hp"})


class StepsLate(Stepped):
    play = Toy.play

    def advance(self, request):
        frames = super().advance({**request, "ticks": [max(tick - 1, 0) for tick in request["ticks"]]})[
            "frames"
        ]
        return {
            "frames": [{**frame, "tick": tick} for frame, tick in zip(frames, request["ticks"], strict=True)]
        }


class StepsOnEachRequest(Stepped):
    def advance(self, request):
        reply = super().advance(request)
        self.state["made"] += 1
        return reply


class Deaf(Stepped):
    def correct(self, unit, correction):
        pass


class CorrectsInTiles(Stepped):
    def correct(self, unit, correction):
        super().correct(
            unit, {key: value // 1000 if key in "xy" else value for key, value in correction.items()}
        )


class Boasts(Stepped):
    sets = ("units",)


class RestoresNothing(Stepped):
    def restore(self, request):
        return {}


class ForgetsItsCounter(Stepped):
    def restore(self, request):
        made = self.state["made"]
        super().restore(request)
        self.state["made"] = made
        return {}


class RestoresOnce(Stepped):
    def restore(self, request):
        self.state = self.slots[request["slot"]]
        return {}


class HasOneSlot(Stepped):
    def save(self, request):
        return super().save({"slot": 0})

    def restore(self, request):
        return super().restore({"slot": 0})


class FailsWhenCorrected(Stepped):
    def advance(self, request):
        if not request["corrections"]:
            return super().advance(request)
        return {
            "frames": [],
            "failure": {"tick": request["ticks"][0], "reason": "no route", "traceback": "at path.rs:7"},
        }
