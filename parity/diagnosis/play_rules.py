"""Causes outside the battle's mechanics: the set-up, the plays, the end, and what the tables do not hold."""

import math

from parity.diagnosis.history import COLUMN_NAMES, HP, POSITION
from parity.diagnosis.scene import SIGHT, SOURCE_NAMES, SOURCES, Rule, Scene
from parity.model import game
from parity.model.results import Effect, PlayRow
from parity.model.table import OUTSIDER

SPELL_TICKS, SPELL_REACH = 200, 5000
ROLL_WIDTH, ROLL_LENGTH = 2500, 11_000
NUDGED = game.TILE // 2  # a new unit that is further off than this was not merely pushed a tick sooner
LONGEST_LIFE = 1200  # ticks that a building stands


def doubtful_play(scene: Scene) -> PlayRow | None:
    """The play that put the unit down or could have touched it, if it is refused or its doubt can explain this."""
    plays = [play for play in scene.replay.plays if play.refused or play.uncertain]
    near = (play for play in plays if play is scene.own_play or _reaches(play, scene))
    return next((play for play in near if play.refused or play.excuses(_effect(scene, play))), None)


def _effect(scene: Scene, play: PlayRow) -> Effect:
    """Which of a play's effects the difference would be."""
    aspect, bodies = scene.stretch.aspect, scene.moment.bodies
    if aspect == "birth" and play is scene.own_play:
        if len(bodies) == 2:
            return "birth-point" if math.dist(bodies[0].point, bodies[1].point) > NUDGED else "conduct"
        if all(len(moment.bodies) == 1 for moment in scene.during(0, game.LIFE_WINDOW)):
            return "count"
        return "birth-tick" if scene.just_played else "hit"
    if aspect == "set-up" or (aspect in ("hp", "death") and _other_amount(scene, play)):
        return "amount"
    return "hit" if aspect in ("hp", "death") else "conduct"


def _other_amount(scene: Scene, play: PlayRow) -> bool:
    """Whether the unit is born with other hp, or the play's card hits it in both tables for different amounts."""
    if not scene.age or (scene.blow and scene.blow.fault == "size"):
        return True
    recorded, engine = (_first_hit(scene, play.card, source) for source in SOURCES)
    if scene.stretch.aspect == "death":  # it survives in one table what kills it in the other
        return bool(engine if scene.moment.engine else recorded)
    return bool(recorded and engine) and recorded != engine


def _first_hit(scene: Scene, card: str, source: int) -> int:
    """What a card next takes from the unit in one table, within the ticks that a play may have open; else 0."""
    entity = scene.history.entity_in(source, scene.track)
    for change in scene.changes(source, 0, len(game.TAP_WAITS)):
        if change.is_hit and entity is not None:
            frame = scene.history.ticks.index(change.tick)
            blows = scene.replay.blows(source).dealers(entity, frame, change.lost)
            if taken := sum(blow.amount for blow in blows if blow.card == card):
                return taken
    return 0


def assumed_play(scene: Scene) -> PlayRow | None:
    """The play that has hit the unit, if the recording does not show all of it, such as its level."""
    plays = (p for p in scene.replay.plays if p.assumed and p.doubted is None and _reaches(p, scene))
    return next((play for play in plays if scene.blow and scene.blow.card == play.card), None)


def _reaches(play: PlayRow, scene: Scene) -> bool:
    """Whether a play that has no rows could have touched the unit. One that has rows is traced through them."""
    since, history, body = scene.tick - play.tick, scene.history, scene.moment.bodies[0]
    if since < 0 or scene.stretch.aspect == "set-up":
        return False
    if play.kind == "ability":
        return since <= SPELL_TICKS and (play.side, play.card) == (scene.entity.side, scene.entity.card)
    dx, dy = abs(body.x - play.x), abs(body.y - play.y)
    own = (k for k, e in enumerate(history.entities) if (e.side, e.card) == (play.side, play.card))
    if any(abs(history.born(track) - play.tick) <= game.MAX_FRAME_GAP for track in own):
        return False
    tracked = scene.replay.script.tracked
    unfollowed = tracked is not None and all((g.side, g.card) != (play.side, play.card) for g in tracked)
    if play.refused and since <= LONGEST_LIFE:
        # It may be a building, which draws its enemies and stands in everyone's route.
        drawn = body.target == OUTSIDER and play.side != scene.entity.side
        if drawn or (unfollowed and (scene.stretch.aspect == "conduct" or math.hypot(dx, dy) <= SIGHT)):
            return True
    return since <= SPELL_TICKS and (
        math.hypot(dx, dy) <= SPELL_REACH or (dx <= ROLL_WIDTH and dy <= ROLL_LENGTH)
    )


def _which(play: PlayRow) -> str:
    return f"side {play.side}'s {play.card} of tick {play.tick}"


def battle_over(scene: Scene) -> str | None:
    end = scene.replay.engine_end
    if end is None or scene.tick <= end:
        return None
    return f"The engine ends the battle on tick {end}; the recording plays on"


def value_withheld(scene: Scene) -> str | None:
    if not scene.history.withheld(scene.moment):
        return None
    return "The engine gives this value for other units, but not for this one"


def starts_otherwise(scene: Scene) -> str | None:
    recorded, engine, columns = scene.moment.recorded, scene.moment.engine, scene.stretch.columns
    if scene.stretch.aspect == "set-up" and recorded and engine:
        if columns & POSITION:
            return f"{scene.name} stands at {engine.point}; the recording has it at {recorded.point}"
        return f"{scene.name} starts with {engine.hp} hp; the recording gives it {recorded.hp}"
    if scene.entity.is_tower and scene.stretch.aspect == "birth" and not (recorded and engine):
        opening = scene.tick <= game.MAX_FRAME_GAP
        return f"{scene.name} is only in {SOURCE_NAMES[recorded is None]}" if opening else None
    return None


def play_refused(scene: Scene) -> str | None:
    play = doubtful_play(scene)
    return f"The engine refuses {_which(play)}: {play.refused}" if play and play.refused else None


def play_uncertain(scene: Scene) -> str | None:
    if play := doubtful_play(scene):
        return f"The recording does not pin {_which(play)}: {play.uncertain}"
    if play := assumed_play(scene):
        return f"{scene.name} is hit otherwise by {_which(play)}, whose {play.assumed} the recording does not show"
    return None


def start_unseen(scene: Scene) -> str | None:
    if scene.age:
        return None
    recorded, may_live = scene.moment.recorded, scene.entity.may_live
    joined_late = scene.moment.frame == 0 and scene.tick > game.MAX_FRAME_GAP
    shown_late = may_live and scene.tick > may_live[0] and recorded and not recorded.deploying
    if joined_late or (shown_late and scene.moment.engine):
        return f"{scene.name} already differs when the recording first shows it"
    return None


def column_unread(scene: Scene) -> str | None:
    columns = scene.stretch.columns
    if scene.stretch.aspect != "hp" or columns & HP:
        return None
    return f"{scene.name} has another {COLUMN_NAMES[columns & -columns]} on tick {scene.tick}"


RULES = (
    Rule("battle-end", battle_over),
    Rule("unknown", value_withheld),
    Rule("set-up", starts_otherwise),
    Rule("refused-play", play_refused),
    Rule("uncertain-play", play_uncertain),
    Rule("unknown", start_unseen),
    Rule("unknown", column_unread),
)
