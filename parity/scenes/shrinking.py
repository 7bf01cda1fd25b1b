"""Finds the smallest scene that shows a mistake.

First some scene must show it at all. Then small passes, each with one idea, make it simpler until none helps. All
rest on one test of "the same mistake": `Sought.is_shown_by`.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from parity.model import game
from parity.model.digests import digest_of
from parity.model.findings import UNKNOWN, Fault, Mistake
from parity.model.script import Play
from parity.scenes.staging import Surroundings, stagings
from parity.scenes.trial import Sketch, Trials

# Effort is counted in trials and ticks, not in seconds, so that every machine finds the same scene.
STAGINGS = 60
MOST_TICKS = 40_000  # played by the passes on one scene
LEEWAY = 60  # ticks by which a simpler scene may show the mistake later
AFTER = (20, 60)  # ticks past the mistake on which a scene may end; what follows a mistake can tell its cause


class Sought(Struct, frozen=True):
    mistake: Mistake
    card: str  # its culprit, or that one of its suspects under which its fault files it

    @classmethod
    def of(cls, mistake: Mistake, fault: Fault | None) -> "Sought":
        filed = (card for card in (mistake.card, *mistake.suspects) if fault and card in fault.cards)
        return cls(mistake, next(filed, mistake.card))

    def is_shown_by(self, other: Mistake) -> bool:
        """It has the same cause, the same words and the same culprit, and an amount is off in the same direction.

        Where the culprit is a tower or is not known, any card may do, so it must also show on the same one.
        """
        own = self.mistake
        if (other.cause, other.summary) != (own.cause, own.summary):
            return False
        if own.ratio and other.ratio and (own.ratio > 1) != (other.ratio > 1):
            return False
        if self.card in (UNKNOWN, *game.TOWER_CARDS) and other.on != own.on:
            return False
        return other.card == self.card or (other.card == own.card and self.card in other.suspects)


class Showing(Struct, frozen=True):
    """A scene that shows what is sought."""

    sketch: Sketch
    tick: int  # on which that begins
    end: int  # and ends
    earlier: int  # other mistakes that come before it

    @property
    def plays(self) -> list[Play]:
        return self.sketch.script.plays

    def size(self) -> tuple[int, ...]:
        script, plain = self.sketch.script, _with_plain_towers(self.sketch).script
        unusual = sum(
            (p.form != "base") + (p.level != game.DEFAULT_LEVEL) + (p.kind == "mirror") for p in self.plays
        )
        ticks = self.tick, sum(play.tick for play in self.plays), self.sketch.ticks
        return len(self.plays), self.earlier, unusual + (script != plain), *ticks


class MistakeShown(Showing, frozen=True):
    files: dict[str, bytes]  # of its recording
    mistake: Mistake  # as it is there


S = TypeVar("S", bound=Showing)


def _with_plain_towers(sketch: Sketch) -> Sketch:
    levels, troops = (game.DEFAULT_LEVEL, game.DEFAULT_LEVEL), (game.PRINCESS, game.PRINCESS)
    script = replace(sketch.script, tower_levels=levels, king_levels=None, tower_troops=troops, towers=[])
    return Sketch(script, sketch.ticks)


def _sooner(sketch: Sketch, first: int, ticks: int) -> Sketch:
    """With the plays from the `first` on made some ticks sooner."""
    plays = sketch.script.plays
    moved = [replace(play, tick=play.tick - ticks) for play in plays[first:]]
    length = sketch.ticks - ticks if first == 0 else sketch.ticks
    return Sketch(replace(sketch.script, plays=[*plays[:first], *moved]), length)


def _from_the_start(sketch: Sketch) -> Iterator[Sketch]:
    if plays := sketch.script.plays:
        yield _sooner(sketch, 0, plays[0].tick - 1)


def _fewer_plays(sketch: Sketch) -> Iterator[Sketch]:
    """Without half of them, then a quarter, and so on down to one."""
    plays = sketch.script.plays
    count = (len(plays) + 1) // 2
    while count:
        for start in range(0, len(plays), count):
            yield sketch.with_plays([*plays[:start], *plays[start + count :]])
        count //= 2


def _plainer(sketch: Sketch) -> Iterator[Sketch]:
    """All at level 11 at once, since a fight may go as it does only between equal levels; then one thing at a time."""
    plays = sketch.script.plays
    yield _with_plain_towers(sketch.with_plays(replace(play, level=game.DEFAULT_LEVEL) for play in plays))
    yield _with_plain_towers(sketch)
    for k, play in enumerate(plays):
        unmirrored = replace(play, kind="card") if play.kind == "mirror" else play
        for plain in (replace(play, form="base"), replace(play, level=game.DEFAULT_LEVEL), unmirrored):
            yield sketch.with_plays([*plays[:k], plain, *plays[k + 1 :]])


def _closer_together(sketch: Sketch) -> Iterator[Sketch]:
    """With the wait before a play gone, or halved."""
    for k, (before, play) in enumerate(itertools.pairwise(sketch.script.plays), 1):
        wait = play.tick - before.tick
        yield _sooner(sketch, k, wait)
        if wait > AFTER[0]:
            yield _sooner(sketch, k, wait // 2)


PASSES: Sequence[Callable[[Sketch], Iterator[Sketch]]] = (
    _fewer_plays,
    _from_the_start,
    _plainer,
    _closer_together,
)


class Shrinker(Generic[S]):
    """`show` tries a scene."""

    def __init__(self, show: Callable[[Sketch], S | None]) -> None:
        self._show = show
        self._tried: dict[str, S | None] = {}
        self._ticks = 0  # played so far

    def shrunk(self, found: S) -> S:
        return self._trimmed(self._shrunk(found))

    def _shrunk(self, best: S) -> S:
        """After each gain the passes begin again, so that the first, which gains most, is always spent."""
        most = self._ticks + MOST_TICKS
        while True:
            sketch = best.sketch.until(best.tick + LEEWAY + AFTER[0])
            sketch = Sketch(sketch.script.until(best.end), sketch.ticks)
            simpler = itertools.chain([sketch], *(one(sketch) for one in PASSES))
            affordable = itertools.takewhile(lambda _: self._ticks < most, simpler)
            shown = (self.showing(other) for other in affordable if other.script != best.sketch.script)
            better = next((other for other in shown if other and other.size() < best.size()), None)
            if better is None:
                return best
            best = better

    def _trimmed(self, best: S) -> S:
        shown = (self.showing(best.sketch.until(best.tick + ticks)) for ticks in AFTER)
        return next((other for other in shown if other and other.size() <= best.size()), best)

    def showing(self, sketch: Sketch) -> S | None:
        key = digest_of(sketch.script.setup(), sketch.ticks)
        if key not in self._tried:
            self._ticks += sketch.ticks
            self._tried[key] = self._show(sketch)
        return self._tried[key]


def smallest_scene(trials: Trials, sought: Sought, around: Surroundings) -> MistakeShown | None:
    """The whole battle is the last resort: it is the dearest to try, and ends the largest."""

    def show(sketch: Sketch) -> MistakeShown | None:
        recorded = trials.record(sketch)
        for mistakes in trials.mistakes(recorded) if recorded else ():
            for earlier, m in enumerate(mistakes):
                if recorded and sought.is_shown_by(m):
                    shown = MistakeShown(recorded.sketch, m.tick, m.end, earlier, recorded.files, m)
                    return shown if trials.is_exact_on_reference(recorded) else None
        return None

    shrinker, whole = Shrinker(show), Sketch(around.script, sought.mistake.end + AFTER[-1])
    sketches = itertools.chain(itertools.islice(stagings(around), STAGINGS), [whole])
    found = next(filter(None, map(shrinker.showing, sketches)), None)
    return found and shrinker.shrunk(found)
