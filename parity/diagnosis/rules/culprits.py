"""Who can have thrown, stunned or slowed a unit. Only a card that has such an effect is named."""

import math

from parity.diagnosis.history import POSITION, SOURCES
from parity.diagnosis.rules.plays import reaches
from parity.diagnosis.rules.site import JUST_NOW, PAUSE, SIGHT, STORY, Site, Verdict
from parity.hits.fighters import kit_of
from parity.model.arms import SideEffect, Sway
from parity.model.findings import UNKNOWN

EDGE = 1500  # beyond a spell's circle: a unit's radius, and what the engine's circle may be too wide by
HELD = 25  # ticks for which a spell keeps its hold on a unit that has left its circle


def brought_by(site: Site, effect: SideEffect, summary: str, evidence: str) -> Verdict:
    """The likeliest is the culprit: one that has just hit the unit, then a spell there, then the nearest unit."""
    here = site.moment.bodies[0].point
    near = sorted((math.dist(here, other.bodies[0].point), other.track) for other in site.others)
    units = [site.history.entities[track] for apart, track in near if apart <= SIGHT]
    hitters = _hitters(site, JUST_NOW)
    candidates = [
        *hitters,
        *((play.side, play.card) for play in reversed(site.case.plays) if reaches(play, site)),
        *_hitters(site, STORY),
        (site.entity.side, site.card),
        *((unit.side, unit.card) for unit in units),
    ]
    known = site.case.side_effects
    able = [card for side, card in candidates if effect in known.get((side, card), ())]
    cards = list(dict.fromkeys(able if known else [card for _, card in hitters]))
    return Verdict(cards[0] if cards else UNKNOWN, summary, evidence, cards[1:3])


def _hitters(site: Site, ticks: int) -> list[tuple[int, str]]:
    """The sides and cards that have hit the unit within some ticks, in either table, the latest first."""
    if site.track >= len(site.history.truth.entities):
        return []
    hits = [change for source in SOURCES for change in site.changes(source, -ticks, 1) if change.is_hit]
    hits.sort(key=lambda hit: -hit.tick)
    return [(1 - site.entity.side, blow.card) for hit in hits for blow in site.dealers(hit)]


def swaying(site: Site) -> tuple[str, Sway] | None:
    """The latest spell that changes how the unit moves just now, unless its steps were wrong before that was cast."""
    for play in reversed(site.case.script.plays):
        kit, since = kit_of(play, site.case.script.arms), site.tick - play.tick
        for sway in kit.sways if kit else ():
            if (play.side == site.entity.side) != sway.own or not 0 <= since <= sway.lasts + PAUSE:
                continue
            points = (body.point for moment in site.during(-HELD, 0) for body in moment.bodies)
            inside = any(math.dist(point, (play.x, play.y)) <= sway.radius + EDGE for point in points)
            if inside and not any(m.differs & POSITION for m in site.during(-since - PAUSE, -since - 1)):
                return play.card, sway
    return None
