"""Who can have thrown, stunned or slowed a unit. Only a card that has such an effect is named."""

import math

from parity.diagnosis.rules.plays import reaches
from parity.diagnosis.rules.scene import JUST_NOW, SIGHT, SOURCES, STORY, Scene, Verdict
from parity.model.arms import SideEffect
from parity.model.findings import UNKNOWN


def brought_by(scene: Scene, effect: SideEffect, summary: str, evidence: str) -> Verdict:
    """The likeliest is the culprit: one that has just hit the unit, then a spell there, then the nearest unit."""
    here = scene.moment.bodies[0].point
    near = sorted((math.dist(here, other.bodies[0].point), other.track) for other in scene.others)
    units = [scene.history.entities[track] for apart, track in near if apart <= SIGHT]
    hitters = _hitters(scene, JUST_NOW)
    candidates = [
        *hitters,
        *((play.side, play.card) for play in reversed(scene.case.plays) if reaches(play, scene)),
        *_hitters(scene, STORY),
        (scene.entity.side, scene.card),
        *((unit.side, unit.card) for unit in units),
    ]
    known = scene.case.side_effects
    able = [card for side, card in candidates if effect in known.get((side, card), ())]
    cards = list(dict.fromkeys(able if known else [card for _, card in hitters]))
    return Verdict(cards[0] if cards else UNKNOWN, summary, evidence, cards[1:3])


def _hitters(scene: Scene, ticks: int) -> list[tuple[int, str]]:
    """The sides and cards that have hit the unit within some ticks, in either table, the latest first."""
    if scene.track >= len(scene.history.truth.entities):
        return []
    hits = [change for source in SOURCES for change in scene.changes(source, -ticks, 1) if change.is_hit]
    hits.sort(key=lambda hit: -hit.tick)
    return [(1 - scene.entity.side, blow.card) for hit in hits for blow in scene.dealers(hit)]
