"""An engine of one Knight, with settings and no snapshots. The worker loads this file from the test's folder."""

from pathlib import Path

LEDGER = {
    "walk.STEP": (60, [50, 60, 70]),
    "walk.DELAY": (20, []),
    "turn.READ": (False, [False, True]),  # the Knight turns only with both of these
    "turn.SIDE": ("none", ["none", "right", "broken"]),
    "hp.DECAY": ("slow", ["slow", "fast", "quick"]),  # the last two are the same
    "lean.OUT": (0, [0, 5]),  # for a Knight that is played after tick 20, these two cancel
    "lean.BACK": (0, [0, 9, 5]),
    **{f"idle.I{k}": (0, [0, 1]) for k in range(68)},
}
GAME = {"walk.STEP": 50, "turn.READ": True, "turn.SIDE": "right", "hp.DECAY": "fast"}
TOWERS = [
    (0, 9000, 3000),
    (0, 3500, 6500),
    (0, 14500, 6500),
    (1, 9000, 29000),
    (1, 3500, 25500),
    (1, 14500, 25500),
]


def board(plays, tick, settings):
    dial = {key: value for key, (value, _) in LEDGER.items()} | settings
    if dial["turn.SIDE"] == "broken":
        raise ValueError("turn.SIDE=broken is not written")
    if dial["walk.STEP"] == 70 and plays and plays[0]["tick"] > 60:
        raise ValueError("too fast for a late play")
    rows = [(side, "KingTower" if x == 9000 else "PrincessTower", x, y, 3000) for side, x, y in TOWERS]
    for play in (play for play in plays if play["tick"] <= tick):
        age = tick - play["tick"]
        turned = max(age - 50, 0) * (dial["turn.READ"] and dial["turn.SIDE"] == "right")
        y = play["y"] + dial["walk.STEP"] * max(age - dial["walk.DELAY"], 0)
        hp = 1766 - max(age - 70, 0) * (1 if dial["hp.DECAY"] == "slow" else 2)
        lean = (age > 30) * (dial["lean.OUT"] - dial["lean.BACK"] * (play["tick"] > 20))
        rows.append((play["side"], play["card"], play["x"] + 10 * turned + lean, y, hp))
    return [
        dict(zip(("id", "side", "card", "x", "y", "hp"), (k, *row), strict=True))
        for k, row in enumerate(rows)
    ]


class Dials:
    def identity(self):
        return {"name": "dials", "version": "1", "build": "1"}

    def census(self, request):
        return {"loadable": ["Knight"]}

    def ledger(self, request):
        return {"settings": {key: {"value": v, "candidates": c} for key, (v, c) in LEDGER.items()}}

    def play(self, request):
        with Path("plays.txt").open("a") as log:
            log.write(".")
        plays, settings = request["plays"], request["settings"]
        return {"frames": [{"tick": t, "entities": board(plays, t, settings)} for t in request["ticks"]]}
