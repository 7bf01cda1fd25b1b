"""Causes of a difference in hp, or in when a unit dies. In the rules, "it" is the unit that differs."""

import math

from parity.diagnosis.scene import (
    AFTERMATH,
    ENGINE,
    FLIGHT,
    RECORDED,
    RETARGET,
    SIGHT,
    SOURCE_NAMES,
    SOURCES,
    SPLASH,
    STORY_TICKS,
    SWING,
    Cause,
    Change,
    Scene,
    apart,
)
from parity.diagnosis.unit_traits import DECAY
from parity.model import game

LANDING = 6  # ticks after a unit appears in which its landing may strike
LANDING_REACH = 4000
QUICK_SWING = 20  # ticks
HARDEST = 3  # a charged hit, or several at once, may come to this many usual ones


def _blows(scene: Scene, attacker: int) -> set[int]:
    recorded, engine = (traits.blows(scene.history.entities[attacker]) for traits in scene.history.traits)
    return recorded | engine


def _striker(scene: Scene, amount: int) -> int | None:
    """The attacker that is seen to deal this much elsewhere, or else the latest."""
    if len(scene.attackers) < 2:
        return next(iter(scene.attackers), None)
    return next((k for k in scene.attackers if amount in _blows(scene, k)), scene.attackers[0])


def _from(scene: Scene, attacker: int | None) -> str:
    return "" if attacker is None else f" from {scene.history.label(attacker)}"


def _draining(scene: Scene, source: int, offset: int = 0) -> bool:
    """Whether it loses a little hp on frame after frame, as a lifetime takes it."""
    near = scene.changes(source, offset - 6, offset + 6)
    return sum(0 < change.lost <= DECAY * change.elapsed for change in near) >= 2


def _bleeding(scene: Scene, source: int) -> bool:
    """Whether it loses the same on tick after tick, as a troop that destroys itself does."""
    now = scene.changes(source, 0)[:3]
    rates = [change.lost / change.elapsed for change in now]
    return (
        scene.entity.kind != "building"
        and len(now) > 1
        and all(change.is_hit for change in now)
        and len(set(rates)) < len(rates)
        and now[0].after.state == game.ATTACKING
    )


def _bursts(scene: Scene, source: int) -> bool:
    """Whether it loses hp just as it stops to attack, and is gone a frame later, in that table alone."""
    began = any(
        (c.before.state, c.after.state) == (game.WALKING, game.ATTACKING)
        for c in scene.changes(source, -3, -1)
    )
    left, other = (len(scene.changes(s, 1)) for s in (source, 1 - source))
    return began and left <= 1 and left < other


def _timing(scene: Scene, attacker: int | None, evidence: str) -> Cause:
    """`attack-timing` for a hit that is early or late, or `status` if its attacker was stunned just before."""
    if attacker is not None and scene.engine_shows(lambda body: body.stun, SWING, track=attacker):
        return Cause("status", f"{evidence}, after {scene.history.label(attacker)} was stunned")
    return Cause("attack-timing", evidence)


def _landing(scene: Scene) -> str | None:
    """An enemy that has only just been put down beside it, and may strike as it lands."""
    fresh = (o for o in scene.foes(LANDING_REACH) if scene.tick - scene.history.born(o.track) <= LANDING)
    return next((scene.who(o).label for o in fresh if all(body.deploying for body in o.bodies)), None)


def _struck_beside(scene: Scene, source: int) -> str | None:
    """A friend nearby that is hit or killed on this frame, as by a splash or a spell."""
    history = scene.history
    for track, then in history.board(scene.moment.frame - 1).items():
        now = history.board(scene.moment.frame).get(track)
        before, after = then.on(source), now and now.on(source)
        friend = track != scene.moment.track and not scene.is_foe(then)
        hit = before and (not after or before.hp - after.hp > 3 * DECAY)
        if friend and hit and apart(then, scene.moment) < SPLASH:
            return history.label(track)
    return None


def _under_fire(scene: Scene, source: int) -> str | None:
    """A sign of a hit from something that does not target it: a splash, a spell or a stray shot."""
    if sharer := _struck_beside(scene, source):
        return f"{sharer} beside it is hit on that frame"
    for play in reversed(scene.plays):
        if play.side != scene.entity.side and scene.reached_by(play):
            return f"the {play.card} of tick {play.tick} can reach it"
    firing = (o for o in scene.foes(SIGHT) if o.track not in scene.attackers and not scene.who(o).is_tower)
    shooter = next((o for o in firing if any(body.state == game.ATTACKING for body in o.bodies)), None)
    return shooter and f"{scene.who(shooter).label} is attacking within reach of it"


def _thrown_back(scene: Scene, source: int) -> str | None:
    """The troop that may have killed it by reflecting its hit, as an Electro Giant does.

    A Fire Spirit dies in its own attack, so only a kind that is seen to outlive its attacks counts.
    """
    history, body = scene.history, scene.changes(source)[-1].after if scene.changes(source) else None
    if (
        not body
        or body.state != game.ATTACKING
        or body.target < 0
        or history.entities[body.target].kind != "troop"
    ):
        return None
    fights_on = any(
        change.after.state == game.ATTACKING for change in scene.changes(1 - source, 2 * AFTERMATH)
    )
    return history.label(body.target) if fights_on and history.traits[source].outlives(scene.entity) else None


def _killer(scene: Scene, hp: int) -> int | None:
    """Its latest attacker, unless all of them are seen to deal far too little."""
    hardest = [max(_blows(scene, attacker), default=hp) for attacker in scene.attackers]
    return scene.attackers[0] if hardest and HARDEST * sum(hardest) >= hp else None


def death(scene: Scene) -> Cause:
    gone = RECORDED if scene.moment.recorded is None else ENGINE
    stays = 1 - gone
    if scene.before is None or len(scene.before.bodies) < 2 or scene.changes(gone, 1):
        absent = f"{scene.name} is not in {SOURCE_NAMES[gone]} on tick {scene.tick}"
        return Cause("unknown", f"{absent}; about then it drops out of a table and comes back")
    hp = scene.before.bodies[gone].hp
    last = max((change.tick for change in scene.changes(stays)), default=scene.tick)
    follows = last < min(scene.tick + STORY_TICKS - game.MAX_FRAME_GAP, scene.history.ticks[-1])
    then = f"is last seen on tick {last}" if follows else f"is still there on tick {last}"
    evidence = (
        f"{scene.name}{f', on {hp} hp,' * (hp > 0)} goes on tick {scene.tick} "
        f"in {SOURCE_NAMES[gone]}; in {SOURCE_NAMES[stays]} it {then}"
    )
    now, soon = scene.now(stays), follows and last - scene.tick < AFTERMATH
    if now and now.is_hit and now.after.hp > 0:
        return Cause(
            "damage", f"{evidence}, having taken only {now.lost}{_from(scene, _striker(scene, now.lost))}"
        )
    if 0 < hp <= DECAY * game.MAX_FRAME_GAP and _draining(scene, gone):
        return Cause("death", f"{evidence}, and its lifetime is running out")
    if not soon and (lander := _landing(scene)):
        return Cause("damage", f"{evidence}; {lander} has just landed beside it")
    # If the unit dies soon in the other table too, the killing hit is mistimed. If it lives on, the hit is lost.
    if (killer := _killer(scene, hp)) is not None:
        evidence += f", under attack{_from(scene, killer)}"
        return (
            _timing(scene, killer, evidence)
            if follows and last - scene.tick <= FLIGHT
            else Cause("damage", evidence)
        )
    if mirror := _thrown_back(scene, gone):
        return Cause("damage", f"{evidence}; it goes as it attacks {mirror}, which may throw a hit back")
    if fire := _under_fire(scene, gone):
        return Cause("attack-timing" if follows else "damage", f"{evidence}; {fire}")
    return Cause("death", f"{evidence}, and nothing {'that can kill it ' * bool(scene.attackers)}targets it")


def hp(scene: Scene) -> Cause:
    recorded, engine = scene.now(RECORDED), scene.now(ENGINE)
    name, tick = scene.name, scene.tick
    if recorded is None or engine is None:
        return Cause("unknown", f"{name} has another hp on tick {tick}, and no frame before shows why")
    amounts = f"{name} loses {engine.lost} hp on tick {tick}; in the recording it loses {recorded.lost}"
    if min(recorded.lost, engine.lost) < 0:
        return Cause(
            "status",
            f"{name} has {engine.after.hp} hp on tick {tick}, "
            f"where the recording has {recorded.after.hp}: one side heals",
        )
    if abs(recorded.lost - engine.lost) <= DECAY * recorded.elapsed and any(
        _draining(scene, source) for source in SOURCES
    ):
        return _lifetime(scene, recorded, engine, amounts)
    if sum(_bleeding(scene, source) for source in SOURCES) == 1 and not (recorded.is_hit and engine.is_hit):
        return Cause("death", f"{amounts}; on one side it loses the same on tick after tick")
    if _bursts(scene, RECORDED if recorded.lost > engine.lost else ENGINE):
        return Cause("death", f"{amounts}; on one side it destroys itself as its attack begins")
    return _hit(scene, recorded, engine, amounts)


def _lifetime(scene: Scene, recorded: Change, engine: Change, amounts: str) -> Cause:
    """A difference no greater than what a lifetime takes, in a unit that has one."""
    hit, stunned = recorded.is_hit or engine.is_hit, engine.after.stun > 0
    if scene.stunned_deploying and any(c.before.deploying for c in scene.changes(ENGINE, -2, 0)):
        return Cause("status", f"{amounts}, as its lifetime starts after a stun")
    if recorded.after.deploying != engine.after.deploying:
        return Cause("spawn", f"{amounts}, as its deploy has ended on one side only")
    if hit and stunned:
        return Cause("status", f"{amounts}, as a stun begins while its lifetime runs")
    if hit and all(_draining(scene, source) for source in SOURCES):
        return Cause("damage", f"{amounts}, on the same frame")
    return Cause("death", f"{amounts}, a little each tick as its lifetime runs")


def _lands_later(scene: Scene, early: int, excess: int) -> tuple[int, str] | None:
    """How many ticks later the unit takes the same hit in the other table, and the words for what shows it."""
    struck = {change.tick for change in scene.changes(early) if change.is_hit}
    for change in scene.changes(1 - early, 1):
        slack = DECAY * change.elapsed * _draining(scene, 1 - early, change.tick - scene.tick)
        if change.lost and abs(change.lost - excess) <= slack and change.tick not in struck:
            return change.tick - scene.tick, f"on tick {change.tick} in {SOURCE_NAMES[1 - early]}"
    for m in scene.during(1, STORY_TICKS):
        if m.recorded and m.engine and m.recorded.hp == m.engine.hp:
            return scene.tick_of(m) - scene.tick, f"the two agree again on tick {scene.tick_of(m)}"
    return None


def _hit(scene: Scene, recorded: Change, engine: Change, amounts: str) -> Cause:
    early, excess = RECORDED if recorded.lost > engine.lost else ENGINE, abs(recorded.lost - engine.lost)
    both = recorded.is_hit and engine.is_hit
    delay, later = _lands_later(scene, early, excess) or (math.inf, "")
    if delay > game.MAX_FRAME_GAP:
        if early == ENGINE and any(
            c.after.buffs > c.before.buffs for c in scene.changes(ENGINE, -AFTERMATH, 0)
        ):
            return Cause("status", f"{amounts}, as the engine puts a buff on it")
        if both:
            return Cause(
                "damage", f"{amounts}{_from(scene, _striker(scene, recorded.lost))}, on the same frame"
            )
        if lander := _landing(scene):
            return Cause("damage", f"{amounts}, as {lander} lands beside it")
    attacker = _striker(scene, excess)
    taken = (
        f"{scene.name} takes {excess}{_from(scene, attacker)} on tick {scene.tick} in {SOURCE_NAMES[early]}"
    )
    if later:
        return _timing(scene, attacker, f"{taken}, and {later}")
    if engine.lost and not both and engine.lost < recorded.lost and engine.after.buffs > 0:
        return Cause("status", f"{amounts}, while the engine has it under a buff")
    if attacker is None and scene.engine_shows(lambda body: body.buffs, SWING, SWING):
        return Cause("status", f"{amounts}, while it is under a buff and nothing targets it")
    watched = max(scene.tick_of(m) for m in scene.story if m.recorded and m.engine) - scene.tick
    never = f"{taken}, and no such hit in {SOURCE_NAMES[1 - early]} in the next {watched} ticks"
    # The other table never shows the hit. It still counts as mistimed if the unit dies before it could come, or if
    # the attacker is out of step. Otherwise it is lost.
    if attacker is not None and (
        watched < QUICK_SWING or not _in_step(scene) or _fights_apart(scene, attacker)
    ):
        return _timing(scene, attacker, never)
    return Cause("damage", never)


def _fights_apart(scene: Scene, attacker: int) -> bool:
    """Whether an attacker is attacking in one table only, about now."""
    story = scene.history.span(attacker, scene.tick - RETARGET, scene.tick + RETARGET)
    return any(m.attacking_alone is not None for m in story)


def _in_step(scene: Scene) -> bool:
    """Whether the next two hits that it takes in one table land on the same ticks in the other."""
    fewer, more = sorted(
        ({c.tick for c in scene.changes(source, 1) if c.is_hit} for source in SOURCES), key=len
    )
    return set(sorted(fewer)[:2]) <= more
