"""Causes outside the battle's mechanics: the set-up, the plays, the end, and what the tables do not hold."""

import math

from parity.diagnosis.history import HP
from parity.diagnosis.rules.scene import ENGINE, RECORDED, SIGHT, SOURCE_NAMES, Scene, Verdict
from parity.hits.reach import CAST_TICKS
from parity.model import game
from parity.model.findings import UNKNOWN
from parity.model.results import PlayRow
from parity.model.table import ABSENT, OUTSIDER

SPELL_REACH = 7000  # the widest area, and the radius of a unit at its edge
ROLL_WIDTH, ROLL_LENGTH = 2500, 11_000
LONGEST_LIFE = 1200  # ticks that a building stands
UNSEEN = "goes wrong before the frames begin"


def which(play: PlayRow) -> str:
    return f"side {play.side}'s {play.card} of tick {play.tick}"


def reaches(play: PlayRow, scene: Scene) -> bool:
    """Whether a play that has no rows could have touched the unit."""
    since, history, body = scene.tick - play.tick, scene.history, scene.moment.bodies[0]
    if (
        not -game.MAX_FRAME_GAP * bool(play.uncertain)
        <= since
        <= (LONGEST_LIFE if play.refused else CAST_TICKS)
    ):
        return False
    if play.kind == "ability":
        return since <= CAST_TICKS and (play.side, play.card) == (scene.entity.side, scene.card)
    dx, dy = abs(body.x - play.x), abs(body.y - play.y)
    own = (k for k, e in enumerate(history.entities) if (e.side, e.card) == (play.side, play.card))
    if any(abs(history.born(track) - play.tick) <= game.MAX_FRAME_GAP for track in own):
        return False
    tracked = scene.case.script.tracked
    unfollowed = tracked is not None and all((g.side, g.card) != (play.side, play.card) for g in tracked)
    if play.refused:
        # It may be a building, which draws its enemies and stands in everyone's route.
        drawn = body.target == OUTSIDER and play.side != scene.entity.side
        if drawn or (unfollowed and (scene.aspect == "conduct" or math.hypot(dx, dy) <= SIGHT)):
            return True
    within = math.hypot(dx, dy) <= SPELL_REACH or (dx <= ROLL_WIDTH and dy <= ROLL_LENGTH)
    return since <= CAST_TICKS and within


def engine_fails(scene: Scene) -> Verdict | None:
    """Every unit vanishes on a failure's tick, which other rules would read as so many deaths."""
    failure = scene.case.failure
    if failure is None or scene.tick < failure.tick:
        return None
    return Verdict(
        UNKNOWN, "crashes, hangs or raises an error", f"it gave no frame from tick {failure.tick} on"
    )


def battle_over(scene: Scene) -> Verdict | None:
    end = scene.case.engine_end
    if end is None or scene.tick <= end:
        return None
    evidence = (
        f"The engine ends the battle on tick {end}; the recording plays on to {scene.history.ticks[-1]}"
    )
    return Verdict(UNKNOWN, "ends the battle early", evidence)


def value_withheld(scene: Scene) -> Verdict | None:
    if not scene.history.withheld(scene.moment, scene.columns):
        return None
    evidence = f"The engine gives this value for other units, but not for {scene.name}"
    return Verdict(scene.card, "lacks a value that other units have", evidence)


def start_unseen(scene: Scene) -> Verdict | None:
    recorded, may_live = scene.moment.recorded, scene.entity.may_live
    if scene.age or not recorded:
        return None
    shown_late = may_live and scene.tick > may_live[0] and not recorded.deploying and scene.moment.engine
    if scene.case.joined_late[scene.track] or (shown_late and not _other_full_hp(scene)):
        return Verdict(UNKNOWN, UNSEEN, f"{scene.name} already differs when the recording first shows it")
    return None


def _other_full_hp(scene: Scene) -> bool | None:
    """None where a table does not give it."""
    full = [body.max_hp for body in scene.moment.bodies]
    return None if ABSENT in full else full[0] != full[-1]


def starts_with_other_hp(scene: Scene) -> Verdict | None:
    recorded, engine = scene.moment.recorded, scene.moment.engine
    if (
        not (recorded and engine and scene.columns & HP)
        or math.dist(recorded.point, engine.point) > game.NEAR
    ):
        return None
    if _other_full_hp(scene) is False and not scene.entity.is_tower:
        return None
    evidence = f"{scene.name} starts with {engine.hp} hp; the recording gives it {recorded.hp}"
    ratio = engine.hp / max(recorded.hp, 1)
    return Verdict(scene.card, "starts with other hp", evidence, quantity="hp", ratio=ratio)


def tower_set_otherwise(scene: Scene) -> Verdict | None:
    bodies = scene.moment.bodies
    if not scene.entity.is_tower or scene.moment.frame:
        return None
    if len(bodies) == 1:
        source = RECORDED if scene.moment.recorded else ENGINE
        return Verdict(
            scene.card, "stands in one table only", f"{scene.name} is only in {SOURCE_NAMES[source]}"
        )
    evidence = (
        f"{scene.name} stands at {bodies[ENGINE].point}; the recording has it at {bodies[RECORDED].point}"
    )
    return Verdict(scene.card, "stands on another point", evidence) if scene.moved else None


def play_refused(scene: Scene) -> Verdict | None:
    for play in (play for play in scene.case.plays if play.refused):
        if (play is scene.own_play and scene.aspect == "birth") or reaches(play, scene):
            evidence = f"The engine refuses {which(play)}: {play.refused}"
            return Verdict(play.card, "is refused by the engine", evidence)
    return None
