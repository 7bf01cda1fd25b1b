"""Causes of a difference in hp, or in when a unit dies. In the rules, "it" is the unit that differs."""

import math

from parity.diagnosis.history import HP
from parity.diagnosis.scene import (
    AFTERMATH,
    ENGINE,
    FLIGHT,
    RECORDED,
    SOURCE_NAMES,
    SOURCES,
    STORY,
    Rule,
    Scene,
)
from parity.diagnosis.stretches import DECAY
from parity.model import game


def _losses(scene: Scene) -> tuple[int, int]:
    """What it has just lost in the recording and in the engine. On its first frame, what it lacks of full hp."""
    recorded, engine = (
        now.lost if (now := scene.now(source)) else max(body.max_hp - body.hp, 0)
        for source, body in enumerate(scene.moment.bodies)
    )
    return recorded, engine


def _dealt(scene: Scene) -> str:
    blow = scene.blow
    if blow is None or blow.dealer == scene.track:
        return ""
    dealer = blow.card if blow.dealer is None else scene.history.label(blow.dealer)
    return f"{dealer}'s {blow.manner}"


def _from(scene: Scene) -> str:
    return f" from {_dealt(scene)}" if _dealt(scene) else ""


def other_loss(scene: Scene) -> str:
    recorded, engine = _losses(scene)
    evidence = f"{scene.name} loses {engine} hp on tick {scene.tick}; in the recording it loses {recorded}"
    return f"{evidence}; the difference is {_dealt(scene)}" if _dealt(scene) else evidence


def _caught_up(scene: Scene) -> int | None:
    """The tick on which the other table has dealt the same hit."""
    recorded, engine = _losses(scene)
    early, excess = RECORDED if recorded > engine else ENGINE, abs(recorded - engine)
    struck = {change.tick for change in scene.changes(early, 1) if change.is_hit}
    for change in scene.changes(1 - early, 1):
        slack = DECAY * change.elapsed * (scene.entity.kind == "building" and not scene.entity.is_tower)
        if change.lost and abs(change.lost - excess) <= slack and change.tick not in struck:
            return change.tick
    agreeing = (m for m in scene.during(1, STORY) if len(m.bodies) == 2 and not m.differs & HP)
    return next(map(scene.tick_of, agreeing), None)


def healed(scene: Scene) -> str | None:
    if min(_losses(scene)) >= 0:
        return None
    recorded, engine = scene.moment.bodies
    return f"{scene.name} is healed to another hp on tick {scene.tick}: {engine.hp}, and {recorded.hp} in the recording"


def drains_otherwise(scene: Scene) -> str | None:
    (recorded, engine), now = _losses(scene), scene.now(RECORDED)
    if abs(recorded - engine) > DECAY * (now.elapsed if now else 1) or (now and now.is_hit):
        return None
    near = (scene.changes(source, -AFTERMATH, 2 * AFTERMATH) for source in SOURCES)
    draining = any(sum(change.lost > 0 and not change.is_hit for change in changes) > 1 for changes in near)
    return f"{other_loss(scene)}, a little each tick as its lifetime runs" if draining else None


def comes_with_a_buff(scene: Scene) -> str | None:
    recorded, engine = _losses(scene)
    buffed = any(c.after.buffs > c.before.buffs for c in scene.changes(ENGINE, -AFTERMATH, 0))
    if engine > recorded and buffed and (_caught_up(scene) or math.inf) - scene.tick > game.MAX_FRAME_GAP:
        return f"{other_loss(scene)}, as the engine puts a buff on it"
    return None


def hit_at_another_time(scene: Scene) -> str | None:
    (recorded, engine), tick = _losses(scene), _caught_up(scene)
    if tick is None:
        return None
    early, late = SOURCE_NAMES if recorded > engine else reversed(SOURCE_NAMES)
    taken = f"{scene.name} takes {abs(recorded - engine)}{_from(scene)}"
    return f"{taken} on tick {scene.tick} in {early}, and by tick {tick} in {late}"


def _gone_from(scene: Scene) -> int:
    return RECORDED if scene.moment.recorded is None else ENGINE


def _last_seen(scene: Scene) -> int:
    return max((change.tick for change in scene.changes(1 - _gone_from(scene), 0)), default=scene.tick)


def _follows(scene: Scene, within: int) -> bool:
    """Whether it goes from the other table too within some ticks."""
    return _last_seen(scene) < min(scene.tick + within, scene.history.ticks[-1])


def goes_alone(scene: Scene) -> str:
    gone = _gone_from(scene)
    then = "is last seen" if _follows(scene, STORY - game.MAX_FRAME_GAP) else "is still there"
    return (
        f"{scene.name} goes on tick {scene.tick} in {SOURCE_NAMES[gone]}; "
        f"in {SOURCE_NAMES[1 - gone]} it {then} on tick {_last_seen(scene)}"
    )


def drops_out(scene: Scene) -> str | None:
    gone = _gone_from(scene)
    if not any(moment.on(gone) for moment in scene.during(1, STORY)):
        return None
    return f"{scene.name} is not in {SOURCE_NAMES[gone]} on tick {scene.tick}, and then comes back"


def outlasts_by_its_set_up(scene: Scene) -> str | None:
    """It survives the killing blow on no more hp than it had to spare from the start."""
    stays, stretches = 1 - _gone_from(scene), scene.replay.stretches.set_up
    before = next(
        (s for s in stretches if s.last_row == scene.stretch.first_row - 1 and s.columns & HP), None
    )
    now = scene.now(stays)
    if not (before and now and now.lost > 0):
        return None
    spare = now.before.hp - scene.history.moment(before.last_row).bodies[1 - stays].hp
    evidence = f"{goes_alone(scene)}, on {now.after.hp} of the hp that it has had to spare from the start"
    return evidence if now.after.hp <= spare else None


def survives_a_weaker_hit(scene: Scene) -> str | None:
    now = scene.now(1 - _gone_from(scene))
    if not now or not now.is_hit or now.after.hp <= 0:
        return None
    return f"{goes_alone(scene)}, having taken only {now.lost}{_from(scene)}"


def killed_on_one_side(scene: Scene) -> str | None:
    return f"{goes_alone(scene)}; it falls to {_dealt(scene)}" if _dealt(scene) else None


def killed_at_another_time(scene: Scene) -> str | None:
    return killed_on_one_side(scene) if _follows(scene, FLIGHT) else None


HP_RULES = (
    Rule("status", healed),
    Rule("death", drains_otherwise),
    Rule("status", comes_with_a_buff),
    Rule("attack-timing", hit_at_another_time),
    Rule("damage", other_loss),
)
DEATH_RULES = (
    Rule("unknown", drops_out),
    Rule("set-up", outlasts_by_its_set_up),
    Rule("damage", survives_a_weaker_hit),
    Rule("attack-timing", killed_at_another_time),
    Rule("damage", killed_on_one_side),
    Rule("death", goes_alone),
)
