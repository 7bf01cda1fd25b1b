"""Causes of a difference in hp, in when a unit goes, or in its target."""

from parity.model import game
from parity.scoring.scene import DECAY, HORIZON, OURS, SIDE_NAMES, THEIRS, Cause, Change, Scene

ATTACK_TICKS = 30  # about one swing


def _from(scene: Scene) -> str:
    attackers = scene.attackers()
    return f" from {scene.history.label(attackers[0])}" if attackers else ""


def _draining(changes: list[Change], tick: int) -> bool:
    """Whether it loses a little hp on frame after frame around a tick, as a lifetime takes it."""
    near = [change for change in changes if abs(change.tick - tick) <= 6]
    return sum(0 < change.lost <= DECAY * change.elapsed for change in near) >= 2


def _bleeding(changes: list[Change], tick: int) -> bool:
    """Whether it loses the same on every tick from one on, as a unit that destroys itself does."""
    rates = [change.lost / change.elapsed for change in changes if change.tick > tick][:3]
    return len(rates) == 3 and min(rates) > DECAY and max(rates) == min(rates)


def _timing(scene: Scene, evidence: str) -> Cause:
    """A hit that comes at another time, unless its attacker was held up in a way that explains it."""
    for attacker in scene.attackers()[:3]:
        name = scene.history.label(attacker)
        if scene.engine_shows(lambda body: body.knockback, ATTACK_TICKS, track=attacker):
            return Cause("knockback", f"{evidence}, after {name} was knocked back")
        if scene.engine_shows(lambda body: body.stun, ATTACK_TICKS, track=attacker):
            return Cause("status", f"{evidence}, after {name} was stunned")
    return Cause("attack-timing", evidence)


def death(scene: Scene) -> Cause:
    gone = OURS if scene.moment.ours is None else THEIRS
    stays = 1 - gone
    if (
        scene.before is None
        or len(scene.before.bodies) < 2
        or any(c.tick > scene.tick for c in scene.changes[gone])
    ):
        return Cause(
            "unknown", f"{scene.name} drops out of {SIDE_NAMES[gone]} on tick {scene.tick}, and comes back"
        )
    hp = scene.before.bodies[gone].hp
    last = scene.changes[stays][-1].tick if scene.changes[stays] else scene.tick
    follows = last < min(scene.tick + HORIZON - game.MAX_FRAME_GAP, scene.history.ticks[-1])
    then = f"is last seen on tick {last}" if follows else "lives on"
    evidence = f"{scene.name}{f', on {hp} hp,' * (hp > 0)} goes on tick {scene.tick} in {SIDE_NAMES[gone]}; in {SIDE_NAMES[stays]} it {then}"
    now = scene.now(stays)
    if now and now.is_hit and now.after.hp > 0:
        return Cause("damage", f"{evidence}, having taken only {now.lost}{_from(scene)}")
    expiring = 0 < hp <= DECAY * game.MAX_FRAME_GAP and _draining(scene.changes[gone], scene.tick)
    if scene.attackers() and not expiring:
        return _timing(scene, f"{evidence}, under attack{_from(scene)}")
    return Cause(
        "death", f"{evidence}, and {'its lifetime is running out' if expiring else 'nothing targets it'}"
    )


def _own_blow(scene: Scene, victim: int) -> bool:
    """Whether its own target is hit on this frame, as when damage is returned."""
    story = scene.history.span(victim, scene.tick - game.MAX_FRAME_GAP, scene.tick)
    return any(change.tick == scene.tick and change.is_hit for change in scene.changes_of(story, OURS))


def hp(scene: Scene) -> Cause:
    ours, theirs = scene.now(OURS), scene.now(THEIRS)
    if ours is None or theirs is None:
        return Cause(
            "unknown", f"{scene.name} has another hp on tick {scene.tick}, and no frame before shows why"
        )
    name, tick = scene.name, scene.tick
    amounts = f"{name} loses {theirs.lost} hp on tick {tick}; in the recording it loses {ours.lost}"
    slight = abs(ours.lost - theirs.lost) <= DECAY * ours.elapsed
    if slight and not (ours.is_hit or theirs.is_hit) and any(_draining(side, tick) for side in scene.changes):
        if scene.engine_shows(lambda body: body.stun, HORIZON):
            return Cause("status", f"{amounts}, as its lifetime runs after a stun")
        return Cause("death", f"{amounts}, a little each tick as its lifetime runs")
    if any(_bleeding(side, tick) for side in scene.changes):
        return Cause("death", f"{amounts}; on one side it loses the same on every tick until it goes")
    if min(ours.lost, theirs.lost) < 0:
        return Cause(
            "status",
            f"{name} has {theirs.after.hp} hp on tick {tick}, where the recording has {ours.after.hp}: one side heals",
        )
    early = OURS if ours.lost > theirs.lost else THEIRS
    excess = abs(ours.lost - theirs.lost)
    later = [change for change in scene.changes[1 - early] if change.tick > tick and change.lost]
    match = next(
        (c for c in later if abs(c.lost - excess) <= DECAY * c.elapsed * _draining(later, c.tick)), None
    )
    mended = next(
        (
            scene.tick_of(m)
            for m in scene.story
            if m.ours and m.theirs and m.ours.hp == m.theirs.hp and scene.tick_of(m) > tick
        ),
        None,
    )
    both = ours.is_hit and theirs.is_hit
    if 0 < theirs.lost < ours.lost and not both and not match and theirs.after.buffs > 0:
        return Cause("status", f"{amounts}, while the engine has it under a buff")
    if both and not match and not (mended and mended - tick <= game.MAX_FRAME_GAP):
        return Cause("damage", f"{amounts}{_from(scene)}, on the same frame")
    lands = match.tick if match else mended
    evidence = f"{name} takes {excess}{_from(scene)} on tick {tick} in {SIDE_NAMES[early]}"
    evidence += (
        f", and on tick {lands} in {SIDE_NAMES[1 - early]}"
        if lands
        else f", and no such hit in {SIDE_NAMES[1 - early]}"
    )
    if (
        not lands
        and not scene.attackers()
        and scene.engine_shows(lambda body: body.buffs, ATTACK_TICKS, ATTACK_TICKS)
    ):
        return Cause("status", f"{evidence}, while it is under a buff and nothing targets it")
    if (
        not match
        and ours.before.target >= 0
        and ours.before.state == game.ATTACKING
        and _own_blow(scene, ours.before.target)
    ):
        return Cause("damage", f"{evidence}, just as its own hit lands")
    if not lands and not scene.attackers():
        return Cause("unknown", f"{evidence}; nothing targets it")
    return _timing(scene, evidence)


def target(scene: Scene) -> Cause:
    moment, label = scene.moment, scene.history.label
    assert moment.ours and moment.theirs
    ours, theirs = label(moment.ours.target), label(moment.theirs.target)
    evidence = f"{scene.name} targets {theirs} on tick {scene.tick}; in the recording it targets {'another ' * (ours == theirs)}{ours}"
    return Cause("targeting", evidence)
