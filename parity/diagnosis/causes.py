"""Names the cause where a stretch of differences begins, and the card that is answerable for it.

The first rule whose sign shows decides. The rules read the two tables and what became of the plays, never the name
of a setting.
"""

from typing import NamedTuple

from parity.diagnosis import birth_rules, conduct_rules, hp_rules, play_rules
from parity.diagnosis.scene import AFTERMATH, SOURCES, Rule, Scene
from parity.diagnosis.stretches import Aspect
from parity.model.findings import UNKNOWN

RULES: dict[Aspect, tuple[Rule, ...]] = {
    "set-up": play_rules.RULES,
    "birth": play_rules.RULES + birth_rules.RULES,
    "death": play_rules.RULES + hp_rules.DEATH_RULES,
    "hp": play_rules.RULES + hp_rules.HP_RULES,
    "pace": conduct_rules.PACE_RULES,
    "conduct": play_rules.RULES + conduct_rules.RULES,
}


class Cause(NamedTuple):
    name: str
    evidence: str
    rule: str = ""


def name_cause(scene: Scene) -> Cause:
    for rule in RULES[scene.stretch.aspect]:
        if evidence := rule.sign(scene):
            return Cause(rule.cause, evidence, rule.sign.__name__)
    return Cause(UNKNOWN, f"{scene.name} differs on tick {scene.tick}")


def name_culprit(scene: Scene, cause: str) -> str:
    """A wrong hit, and the stun or the throw that a hit brings, belong to whoever dealt it."""
    if cause in ("refused-play", "uncertain-play"):
        play = play_rules.doubtful_play(scene) or play_rules.assumed_play(scene)
        return play.card if play else UNKNOWN
    if cause in ("battle-end", UNKNOWN):
        return UNKNOWN
    if cause == "contact":  # either body may be the wrong one
        other = conduct_rules.touched(scene)
        known = other and (scene.who(other).is_tower or scene.who(other).card == scene.entity.card)
        return scene.entity.card if known else UNKNOWN
    if scene.stretch.aspect in ("hp", "death") and cause != "set-up":
        unaided = cause == "death" and (
            scene.stretch.aspect == "hp" or next(scene.attackers(scene.track), None) is None
        )
        return scene.entity.card if unaided else scene.blow.card if scene.blow else UNKNOWN
    return _last_hitter(scene) if cause in ("knockback", "status") else scene.entity.card


def _last_hitter(scene: Scene) -> str:
    """The card that hit the unit on the frame on which it was seen to be thrown, stunned or slowed."""
    for source in SOURCES:
        entity = scene.history.entity_in(source, scene.track)
        hits = [change for change in scene.changes(source, -AFTERMATH, 1) if change.is_hit]
        if hits and entity is not None:
            frame = scene.history.ticks.index(hits[-1].tick)
            cards = {
                blow.card
                for blow in scene.replay.blows(source).dealers(entity, frame, hits[-1].lost)
                if blow.dealer != entity
            }
            return str(cards.pop()) if len(cards) == 1 else UNKNOWN
    return UNKNOWN
