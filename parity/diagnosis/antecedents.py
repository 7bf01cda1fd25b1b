"""The ways in which an earlier stretch of differences can produce a later one.

When a Knight is hit late, its antecedents are the stretches of whatever dealt the hit. Each way applies only to the
aspects that it can change, and only within its reach.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from parity.diagnosis.causes import Cause
from parity.diagnosis.history import HP, PATH, POSITION, PRESENCE, TARGET, Moment
from parity.diagnosis.scene import AFTERMATH, FLIGHT, PAUSE, STORY, Scene, apart, gap_between
from parity.diagnosis.stretches import DISPLACED, STANCE, Aspect, Stretch, rerouted
from parity.model import game

STEERING = 700  # units steer round a body this far from touching it
BROOD = 4500  # how far from its parent a unit is spawned
WAKING = 100  # ticks from a tower's fall to the king's first shot
BODILY = PRESENCE | DISPLACED
TIMED = PRESENCE | TARGET | STANCE  # what starts an attack's timer at another time


class Trail(NamedTuple):
    """A scene, and what else its antecedents are found with."""

    scene: Scene
    precedes: Callable[[Stretch], bool]
    cause: Callable[[Stretch], Cause]

    def lately(self, tracks: Iterable[int], ticks: int, signs: int) -> Iterator[Stretch]:
        """For each track, its latest stretch before this one that has shown one of those signs within some ticks."""
        stretches, tick = self.scene.replay.stretches, self.scene.tick
        for track in tracks:
            shown = filter(self.precedes, stretches.lately(track, tick - ticks, tick, signs))
            if stretch := next(shown, None):
                yield stretch

    def around(self, signs: int, near: Callable[[Moment], bool]) -> Iterator[Stretch]:
        """The same for the other units on the board that pass a test."""
        history = self.scene.history
        differing = (history.moment(row) for row in self.scene.other_rows if history.bits[row])
        return self.lately((other.track for other in differing if near(other)), AFTERMATH, signs)

    def of_attackers(self, attackers: Iterable[int]) -> Iterator[Stretch]:
        """A Knight reaches its target a tick late and stops on the same point. Its position agrees again, but each
        of its hits now lands a tick late, so a difference at the start of its fight counts too.
        """
        scene = self.scene
        for attacker in set(attackers):
            yield from self.lately([attacker], FLIGHT, BODILY | TARGET)
            yield from self.lately([attacker], scene.tick - scene.fighting_since(attacker) + PAUSE, TIMED)

    @property
    def named(self) -> str:
        return self.cause(self.scene.stretch).name

    @property
    def targets(self) -> set[int]:
        """A unit waits for some ticks after its target dies, so the one that matters may be an earlier frame's."""
        return {body.target for m in self.scene.during(-PAUSE, 0) for body in m.bodies if body.target >= 0}


class Antecedent(NamedTuple):
    through: str  # as in "the Musketeer's stretch hits the Knight"
    aspects: tuple[Aspect, ...]  # that it can change
    find: Callable[[Trail], Iterable[Stretch]]


def _towers(scene: Scene) -> Iterator[int]:
    return (track for track, entity in enumerate(scene.history.entities) if entity.is_tower)


def last_tower(trail: Trail) -> Iterable[Stretch]:
    scene, end = trail.scene, trail.scene.replay.engine_end
    return trail.lately(_towers(scene), PAUSE, PRESENCE) if end is not None and scene.tick > end else ()


def own_state(trail: Trail) -> Iterator[Stretch]:
    """A unit that is elsewhere is hit otherwise, and one with other hp dies at another time. Hp moves nothing."""
    scene = trail.scene
    aspect = scene.stretch.aspect
    yield from trail.lately(
        [scene.track], game.MAX_FRAME_GAP, PRESENCE if aspect == "conduct" else BODILY | TARGET
    )
    if aspect == "death":
        yield from trail.lately([scene.track], scene.elapsed, HP)


def parent(trail: Trail) -> Iterator[Stretch]:
    scene, history = trail.scene, trail.scene.history
    kin = (track for track, entity in enumerate(history.entities) if entity.card == scene.entity.card)
    for stretch in () if scene.just_played else trail.lately(kin, FLIGHT, BODILY):
        latest = min(stretch.last_row, history.rows(stretch.track, stretch.start, scene.tick).stop - 1)
        if apart(history.moment(latest), scene.moment) < BROOD:
            yield stretch


def dealer(trail: Trail) -> Iterable[Stretch]:
    """Whoever dealt the hit. Where its card's amount does not tell, also whoever has the unit for a target."""
    scene, blow = trail.scene, trail.scene.blow
    dealers = [blow.dealer] if blow and blow.dealer is not None and blow.dealer != scene.track else []
    certain = blow and blow.exact and blow.dealer != scene.track and scene.replay.script.arms
    return trail.of_attackers([*dealers, *(() if certain else scene.attackers(scene.track))])


def same_dealer(trail: Trail) -> Iterator[Stretch]:
    """One blast hurts several, and an attacker that is out of step stays so."""
    scene, blow = trail.scene, trail.scene.blow
    for stretch in scene.replay.stretches.begun(scene.tick - STORY, scene.tick) if blow else ():
        if stretch.aspect in ("hp", "death") and trail.precedes(stretch):
            other = scene.replay.scene(stretch).blow
            if blow and other and (other.card, other.dealer) == (blow.card, blow.dealer):
                yield stretch


def target(trail: Trail) -> Iterable[Stretch]:
    return trail.lately(trail.targets, PAUSE, BODILY)


def neighbour(trail: Trail) -> Iterable[Stretch]:
    """A push gives no other route, and moves a unit that has just been played no farther than any other."""
    scene = trail.scene
    if scene.stretch.aspect == "birth" and scene.just_played:
        off = int(scene.history.apart[scene.stretch.first_row])
        if not scene.moved or off > game.PUSH * scene.elapsed:
            return ()
    elif not scene.stretch.columns & (POSITION | PRESENCE) or rerouted(scene.moment):
        return ()
    return trail.around(PRESENCE | POSITION | PATH, lambda o: gap_between(o, scene.moment) < STEERING)


def doomed_target(trail: Trail) -> Iterator[Stretch]:
    """A unit lets go of a target as soon as the shots under way will kill it."""
    scene = trail.scene
    if scene.stretch.columns & TARGET:
        targets = trail.targets
        attackers = {who for victim in targets for who in scene.attackers(victim)}
        yield from trail.of_attackers(attackers - {scene.track})
        yield from trail.lately(targets, PAUSE, HP)


def own_timer(trail: Trail) -> Iterable[Stretch]:
    """Its rows agree again after a late start to its fight, but it then ends the fight late too."""
    scene = trail.scene
    return trail.lately([scene.track], scene.tick - scene.fighting_since(scene.track) + PAUSE, TIMED)


def own_hit(trail: Trail) -> Iterator[Stretch]:
    """A hit that differs may bring a throw, a stun or a slow."""
    scene = trail.scene
    lasting = STORY if trail.named in ("status", "knockback") else 0
    yield from (s for s in trail.lately([scene.track], lasting, HP) if scene.tick - s.start <= lasting)
    if lasting:
        yield from trail.of_attackers(scene.attackers(scene.track))


def building(trail: Trail) -> Iterator[Stretch]:
    """Routes lead to towers and round buildings from any distance, and a tower's fall wakes its king."""
    scene = trail.scene
    if trail.named in ("walking", "targeting", "contact"):
        yield from trail.lately(_towers(scene), WAKING, PRESENCE)
        yield from trail.around(BODILY, lambda o: scene.who(o).kind == "building")


HITS: tuple[Aspect, ...] = ("hp", "death")
# The first that finds a stretch is taken.
ANTECEDENTS = (
    Antecedent("ends the battle for", ("birth", "death", "hp", "conduct"), last_tower),
    Antecedent("carries on in", (*HITS, "conduct"), own_state),
    Antecedent("spawns", ("birth",), parent),
    Antecedent("hits", HITS, dealer),
    Antecedent("comes from the same hand as the hit on", HITS, same_dealer),
    Antecedent("is the target of", ("conduct", "death"), target),
    Antecedent("pushes", ("birth", "conduct"), neighbour),
    Antecedent("dooms the target of", ("conduct",), doomed_target),
    Antecedent("puts out of step", ("conduct", "death"), own_timer),
    Antecedent("stuns, slows or throws", ("conduct",), own_hit),
    Antecedent("changes the way or the aim of", ("conduct",), building),
)
