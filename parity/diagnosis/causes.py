"""Names the cause where a chain of differences begins.

The rules read the two tables and what became of the plays, never the name of a setting.
"""

from collections.abc import Sequence

from parity.diagnosis import birth_rules, hp_rules, movement_rules, status_rules, target_rules
from parity.diagnosis.history import COLUMN_NAMES, HP, PATH, POSITION, PRESENCE, TARGET, History, Moment
from parity.diagnosis.scene import Cause, Scene
from parity.model.results import PlayRow


def name_cause(history: History, moment: Moment, plays: Sequence[PlayRow], engine_end: int | None) -> Cause:
    scene = Scene(history, moment, plays)
    if engine_end is not None and scene.tick > engine_end:
        return Cause("battle-end", f"The engine ends the battle on tick {engine_end}; the recording plays on")
    if history.withheld(moment):
        return Cause("unknown", "The engine gives this value for other units, but not for this one")
    if blamed := _by_play(scene):
        return blamed
    cause = _by_tables(scene)
    guessed = next((play for play in plays if play.assumed and scene.reached_by(play)), None)
    if guessed and cause.name in ("damage", "status", "death"):
        which = f"the {guessed.assumed} of the {guessed.card} of tick {guessed.tick}"
        return Cause("uncertain-play", f"{cause.evidence}; the recording does not show {which}")
    return cause


def _by_tables(scene: Scene) -> Cause:
    differs = scene.moment.differs
    if not differs & (PRESENCE | POSITION | HP | TARGET | PATH):  # a column that no rule reads
        return Cause(
            "unknown", f"{scene.name} has another {COLUMN_NAMES[differs & -differs]} on tick {scene.tick}"
        )
    if scene.age == 0:
        return birth_rules.birth(scene)
    if differs & PRESENCE:
        return hp_rules.death(scene)
    if differs & HP:
        return hp_rules.hp(scene)
    return status_rules.status_cause(scene) or (
        target_rules.target(scene) if differs & TARGET else movement_rules.step(scene)
    )


def _by_play(scene: Scene) -> Cause | None:
    own = birth_rules.own_play(scene)
    for play in scene.plays:
        if (play.refused or play.uncertain) and (play is own or scene.reached_by(play)):
            which = f"side {play.side}'s {play.card} of tick {play.tick}"
            if play.refused:
                return Cause("refused-play", f"The engine refuses {which}: {play.refused}")
            return Cause("uncertain-play", f"The recording does not pin {which}: {play.uncertain}")
    return None
