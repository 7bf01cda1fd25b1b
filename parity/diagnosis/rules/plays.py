"""Causes outside the battle's mechanics: the set-up, the plays, the end, and what the tables do not hold."""

import math

from parity.diagnosis.history import ENGINE, HP, RECORDED
from parity.diagnosis.rules.site import SIGHT, SOURCE_NAMES, Site, Verdict
from parity.hits.reach import CAST_TICKS, ROLL_LENGTH
from parity.model import game
from parity.model.findings import UNKNOWN
from parity.model.results import PlayRow
from parity.model.table import ABSENT, OUTSIDER

SPELL_REACH = 7000  # the widest area, and the radius of a unit at its edge
ROLL_WIDTH = 2500
LONGEST_LIFE = 1200  # ticks that a building stands
UNSEEN = "goes wrong before the frames begin"


def which(play: PlayRow) -> str:
    return f"side {play.side}'s {play.card} of tick {play.tick}"


def reaches(play: PlayRow, site: Site) -> bool:
    """Whether a play that has no rows could have touched the unit."""
    since, history, body = site.tick - play.tick, site.history, site.moment.bodies[0]
    earliest = -game.MAX_FRAME_GAP if play.uncertain else 0
    if not earliest <= since <= (LONGEST_LIFE if play.refused else CAST_TICKS):
        return False
    if play.kind == "ability":
        return since <= CAST_TICKS and (play.side, play.card) == (site.entity.side, site.card)
    dx, dy = abs(body.x - play.x), abs(body.y - play.y)
    own = (k for k, e in enumerate(history.entities) if (e.side, e.card) == (play.side, play.card))
    if any(abs(history.born(track) - play.tick) <= game.MAX_FRAME_GAP for track in own):
        return False
    tracked = site.case.script.tracked
    unfollowed = tracked is not None and all((g.side, g.card) != (play.side, play.card) for g in tracked)
    if play.refused:
        # It may be a building, which draws its enemies and stands in everyone's route.
        drawn = body.target == OUTSIDER and play.side != site.entity.side
        if drawn or (unfollowed and (site.aspect == "conduct" or math.hypot(dx, dy) <= SIGHT)):
            return True
    within = math.hypot(dx, dy) <= SPELL_REACH or (dx <= ROLL_WIDTH and dy <= ROLL_LENGTH)
    return since <= CAST_TICKS and within


def engine_fails(site: Site) -> Verdict | None:
    """Every unit vanishes on a failure's tick, which other rules would read as so many deaths."""
    failure = site.case.failure
    if failure is None or site.tick < failure.tick:
        return None
    return Verdict(
        UNKNOWN, "crashes, hangs or raises an error", f"it gave no frame from tick {failure.tick} on"
    )


def battle_over(site: Site) -> Verdict | None:
    end = site.case.engine_end
    if end is None or site.tick <= end:
        return None
    evidence = f"The engine ends the battle on tick {end}; the recording plays on to {site.history.ticks[-1]}"
    return Verdict(UNKNOWN, "ends the battle early", evidence)


def value_withheld(site: Site) -> Verdict | None:
    if not site.history.withheld(site.moment, site.columns):
        return None
    evidence = f"The engine gives this value for other units, but not for {site.name}"
    return Verdict(site.card, "lacks a value that other units have", evidence)


def start_unseen(site: Site) -> Verdict | None:
    recorded, may_live = site.moment.recorded, site.entity.may_live
    if site.age or not recorded:
        return None
    shown_late = may_live and site.tick > may_live[0] and not recorded.deploying and site.moment.engine
    if site.case.joined_late[site.track] or (shown_late and not _other_full_hp(site)):
        return Verdict(UNKNOWN, UNSEEN, f"{site.name} already differs when the recording first shows it")
    return None


def _other_full_hp(site: Site) -> bool | None:
    """None where a table does not give it."""
    full = [body.max_hp for body in site.moment.bodies]
    return None if ABSENT in full else full[0] != full[-1]


def starts_with_other_hp(site: Site) -> Verdict | None:
    recorded, engine = site.moment.recorded, site.moment.engine
    if not (recorded and engine and site.columns & HP) or math.dist(recorded.point, engine.point) > game.NEAR:
        return None
    if _other_full_hp(site) is False and not site.entity.is_tower:
        return None
    evidence = f"{site.name} starts with {engine.hp} hp; the recording gives it {recorded.hp}"
    ratio = engine.hp / max(recorded.hp, 1)
    return Verdict(site.card, "starts with other hp", evidence, quantity="hp", ratio=ratio)


def tower_set_otherwise(site: Site) -> Verdict | None:
    bodies = site.moment.bodies
    if not site.entity.is_tower or site.moment.frame:
        return None
    if len(bodies) == 1:
        source = RECORDED if site.moment.recorded else ENGINE
        return Verdict(
            site.card, "stands in one table only", f"{site.name} is only in {SOURCE_NAMES[source]}"
        )
    evidence = (
        f"{site.name} stands at {bodies[ENGINE].point}; the recording has it at {bodies[RECORDED].point}"
    )
    return Verdict(site.card, "stands on another point", evidence) if site.moved else None


def play_refused(site: Site) -> Verdict | None:
    for play in (play for play in site.case.plays if play.refused):
        if (play is site.own_play and site.aspect == "birth") or reaches(play, site):
            evidence = f"The engine refuses {which(play)}: {play.refused}"
            return Verdict(play.card, "is refused by the engine", evidence)
    return None
