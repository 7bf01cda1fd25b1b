"""Causes of a difference in hp, in when a unit goes, or in its target."""

from parity.model import game
from parity.scoring.scene import DECAY, HORIZON, OURS, SIDE_NAMES, SPLASH, THEIRS, Cause, Change, Scene, apart

ATTACK_TICKS = 30  # about one swing


def _from(scene: Scene) -> str:
    return f" from {scene.history.label(scene.attackers[0])}" if scene.attackers else ""


def _draining(changes: list[Change], tick: int) -> bool:
    """Whether it loses a little hp on frame after frame around a tick, as a lifetime takes it."""
    near = [change for change in changes if abs(change.tick - tick) <= 6]
    return sum(0 < change.lost <= DECAY * change.elapsed for change in near) >= 2


def _bleeding(changes: list[Change], tick: int) -> bool:
    """Whether it loses the same on tick after tick, as a unit that destroys itself does."""
    now = [change for change in changes if change.tick >= tick][:3]
    rates = [change.lost / change.elapsed for change in now]
    return (
        len(now) > 1
        and all(change.is_hit for change in now)
        and len(set(rates)) < len(rates)
        and now[0].after.state == game.ATTACKING
    )


def _timing(scene: Scene, evidence: str) -> Cause:
    """A hit that comes at another time, unless its attacker was stunned, which explains that."""
    for attacker in scene.attackers[:1]:
        if scene.engine_shows(lambda body: body.stun, ATTACK_TICKS, track=attacker):
            return Cause("status", f"{evidence}, after {scene.history.label(attacker)} was stunned")
    return Cause("attack-timing", evidence)


def _struck_beside(scene: Scene, side: int) -> str | None:
    """A friend nearby that is hit or killed on this frame, as by a splash or a spell."""
    history = scene.history
    for track, then in history.board(scene.moment.frame - 1).items():
        now = history.board(scene.moment.frame).get(track)
        before, after = (m and (m.theirs if side else m.ours) for m in (then, now))
        friend = track != scene.moment.track and history.entities[track].side == scene.entity.side
        if (
            friend
            and before
            and apart(then, scene.moment) < SPLASH
            and (not after or before.hp - after.hp > 3 * DECAY)
        ):
            return history.label(track)
    return None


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
    evidence = (
        f"{scene.name}{f', on {hp} hp,' * (hp > 0)} goes on tick {scene.tick} "
        f"in {SIDE_NAMES[gone]}; in {SIDE_NAMES[stays]} it {then}"
    )
    now = scene.now(stays)
    if now and now.is_hit and now.after.hp > 0:
        return Cause("damage", f"{evidence}, having taken only {now.lost}{_from(scene)}")
    expiring = 0 < hp <= DECAY * game.MAX_FRAME_GAP and _draining(scene.changes[gone], scene.tick)
    if scene.attackers and not expiring:
        return _timing(scene, f"{evidence}, under attack{_from(scene)}")
    if not expiring and (sharer := _struck_beside(scene, gone)):
        return Cause(
            "attack-timing" if follows else "damage", f"{evidence}; {sharer} beside it is hit on that frame"
        )
    return Cause(
        "death", f"{evidence}, and {'its lifetime is running out' if expiring else 'nothing targets it'}"
    )


def hp(scene: Scene) -> Cause:
    ours, theirs = scene.now(OURS), scene.now(THEIRS)
    name, tick = scene.name, scene.tick
    if ours is None or theirs is None:
        return Cause("unknown", f"{name} has another hp on tick {tick}, and no frame before shows why")
    amounts = f"{name} loses {theirs.lost} hp on tick {tick}; in the recording it loses {ours.lost}"
    if min(ours.lost, theirs.lost) < 0:
        return Cause(
            "status",
            f"{name} has {theirs.after.hp} hp on tick {tick}, where the recording has {ours.after.hp}: one side heals",
        )
    if not (ours.is_hit or theirs.is_hit) and any(_draining(side, tick) for side in scene.changes):
        if scene.engine_shows(lambda body: body.stun * (body.state == game.DEPLOYING), HORIZON):
            return Cause("status", f"{amounts}, as its lifetime starts after a stun")
        return Cause("death", f"{amounts}, a little each tick as its lifetime runs")
    if sum(_bleeding(side, tick) for side in scene.changes) == 1 and not (ours.is_hit and theirs.is_hit):
        return Cause("death", f"{amounts}; on one side it loses the same on tick after tick")
    return _hit(scene, ours, theirs, amounts)


def _lands_later(scene: Scene, early: int, excess: int) -> int | None:
    """When the other side takes the same hit: it alone loses that much, or the two agree again."""
    struck = {change.tick for change in scene.changes[early] if change.is_hit}
    later = [change for change in scene.changes[1 - early] if change.tick > scene.tick]
    for change in later:
        slack = DECAY * change.elapsed * _draining(later, change.tick)
        if change.lost and abs(change.lost - excess) <= slack and change.tick not in struck:
            return change.tick
    agreeing = (m for m in scene.story if m.ours and m.theirs and m.ours.hp == m.theirs.hp)
    return next((scene.tick_of(m) for m in agreeing if scene.tick_of(m) > scene.tick), None)


def _hit(scene: Scene, ours: Change, theirs: Change, amounts: str) -> Cause:
    early, excess = OURS if ours.lost > theirs.lost else THEIRS, abs(ours.lost - theirs.lost)
    lands = _lands_later(scene, early, excess)
    both = ours.is_hit and theirs.is_hit
    if both and not (lands and lands - scene.tick <= game.MAX_FRAME_GAP):
        return Cause("damage", f"{amounts}{_from(scene)}, on the same frame")
    taken = f"{scene.name} takes {excess}{_from(scene)} on tick {scene.tick} in {SIDE_NAMES[early]}"
    if lands:
        return _timing(scene, f"{taken}, and on tick {lands} in {SIDE_NAMES[1 - early]}")
    if theirs.lost and not both and theirs.lost < ours.lost and theirs.after.buffs > 0:
        return Cause("status", f"{amounts}, while the engine has it under a buff")
    if not scene.attackers and scene.engine_shows(lambda body: body.buffs, ATTACK_TICKS, ATTACK_TICKS):
        return Cause("status", f"{amounts}, while it is under a buff and nothing targets it")
    watched = max(scene.tick_of(m) for m in scene.story if m.ours and m.theirs) - scene.tick
    never = f"{taken}, and no such hit in {SIDE_NAMES[1 - early]} in the next {watched} ticks"
    # A hit that is still to come when the unit goes is late; one that has had time to come is lost.
    if scene.attackers and (watched < ATTACK_TICKS or not _in_step(scene)):
        return _timing(scene, never)
    return Cause("damage", never)


def _in_step(scene: Scene) -> bool:
    """Whether its next hits fall on the same ticks on both sides, as far as the side with fewer has any."""
    fewer, more = sorted(
        ({c.tick for c in side if c.tick > scene.tick and c.is_hit} for side in scene.changes), key=len
    )
    return set(sorted(fewer)[:2]) <= more


def target(scene: Scene) -> Cause:
    moment, label = scene.moment, scene.history.label
    assert moment.ours and moment.theirs
    ours, theirs = label(moment.ours.target), label(moment.theirs.target)
    evidence = (
        f"{scene.name} targets {theirs} on tick {scene.tick}; "
        f"in the recording it targets {'another ' * (ours == theirs)}{ours}"
    )
    return Cause("targeting", evidence)
