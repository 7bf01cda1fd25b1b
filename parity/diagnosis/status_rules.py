"""Causes in what is done to a unit: a knockback, a stun, or a deploy that is not over.

These rules come before those of targets and steps. A stunned Knight stands still and drops its target, and neither
is a fault of its walking or its targeting.
"""

from parity.diagnosis import step_lengths
from parity.diagnosis.history import PATH, POSITION, TARGET
from parity.diagnosis.scene import AFTERMATH, ENGINE, NEWBORN, RECORDED, SOURCES, Cause, Scene, gap_between
from parity.model import game
from parity.model.table import NO_TARGET

THROWN_STEP = 250  # the longest step of a knockback


def dragged(scene: Scene) -> bool:
    """Whether a buff has been moving it alike in both tables, faster than it is pushed."""
    fast = any(change.step > game.PUSH for change in scene.changes(RECORDED, -AFTERMATH, -1))
    return fast and scene.engine_shows(lambda body: body.buffs, 1)


def _wall(scene: Scene) -> str | None:
    """The building that the unit hits during a knockback that had agreed until now."""
    earlier = scene.changes(ENGINE, -AFTERMATH, -1)
    flying = any(c.step and c.before.knockback > 0 for c in earlier) and earlier[-1].after.knockback > 0
    if not flying or scene.moment.differs != POSITION:
        return None
    near = (scene.who(o) for o in scene.others(0) if gap_between(o, scene.moment) < THROWN_STEP)
    return next((entity.label for entity in near if entity.kind == "building"), None)


def _a_tick_apart(scene: Scene) -> bool:
    """Whether a knockback began in ticks that the recording missed, and is one step further on in one table."""
    changes = [scene.changes(source, 0)[:2] for source in SOURCES]
    if not all(len(two) == 2 and two[0].is_hit and two[0].elapsed > 1 for two in changes):
        return False
    return abs(abs(changes[RECORDED][1].step - changes[ENGINE][1].step) - step_lengths.SLIDE) < 10


def _thrown_in_engine(scene: Scene) -> Cause | None:
    moment, now = scene.moment, scene.now(ENGINE)
    struck = now and now.after.knockback > 0 >= now.before.knockback
    if struck and moment.differs == TARGET and any(body.target == NO_TARGET for body in moment.bodies):
        return scene.parts("knockback", "one side lets go of its target as it is knocked back")
    moved = any(m.differs & POSITION for m in scene.during(0, AFTERMATH))
    led_away = moment.differs & TARGET and moment.differs & PATH
    if led_away or not moved or not scene.engine_shows(lambda body: body.knockback, AFTERMATH, AFTERMATH):
        return None
    if wall := _wall(scene):
        return scene.parts("contact", f"both sides throw it against {wall}")
    if _a_tick_apart(scene):
        return scene.parts("attack-timing", "a hit throws it on both sides, and one is a tick further on")
    # A copy slides off its original in the same way as a unit is knocked back.
    copies = (o for o in (moment, *scene.others()) if o.is_copy and gap_between(moment, o) < 0)
    if any(scene.tick - scene.history.born(copy.track) <= NEWBORN for copy in copies):
        return scene.parts("spawn", "a copy appears on its point")
    return scene.parts("knockback", "the engine has it knocked back about then")


def _thrown_in_recording(scene: Scene) -> Cause | None:
    """A recording has no column for a knockback, so one is read from the unit's steps.

    They shorten evenly to a stop, or just after a hit or a shot they are longer than any walk or push.
    """
    if not scene.moment.differs & POSITION or not step_lengths.unlike(*scene.paces):
        return None
    if step_lengths.slides(scene, RECORDED) and not step_lengths.slides(scene, ENGINE):
        return scene.parts(
            "knockback", f"in the recording each step is {step_lengths.SLIDE} shorter than the last"
        )
    recent = scene.changes(RECORDED, -AFTERMATH, 2)
    usual = [change.step for change in scene.changes(RECORDED, last=-AFTERMATH - 1)]
    steps = [change.step for change in scene.changes(RECORDED, 0, 2 * AFTERMATH)]
    if max(steps[:2], default=0) <= max([game.PUSH, *usual]) * 1.05:
        return None
    # The engine may move it as fast a moment later, or under a buff, with no knockback.
    dashes = any(change.step > 1.3 * game.PUSH for change in scene.changes(ENGINE, 1, AFTERMATH))
    if dashes or dragged(scene) or scene.buffs_change(1, AFTERMATH):
        return None
    fired = any(change.before.state == game.ATTACKING for change in recent)
    fading = len(steps) > 2 and steps[1] > steps[2] > steps[-1]
    if any(change.is_hit for change in recent) or (fired and fading):
        return scene.parts("knockback", "in the recording a hit has just thrown it")
    return None


def _stunned(scene: Scene) -> Cause | None:
    """The engine has the unit stunned about now, and it nearly stands still.

    The engine also marks a dashing or tunnelling unit as stunned, but that one moves fast.
    """
    (recorded, engine), moved = scene.moment.bodies, scene.moment.differs & POSITION
    held = [change.step for change in scene.changes(ENGINE, -AFTERMATH, 1) if change.after.stun > 0]
    if (
        not held
        or min(held) > game.PUSH
        or scene.underground
        or (moved and not step_lengths.unlike(*scene.paces))
    ):
        return None
    # Once the stun is over, what the unit does with a target is its own doing.
    fights_on = engine.state == game.ATTACKING != recorded.state
    if engine.stun <= 0 and (fights_on or (not moved and min(recorded.target, engine.target) >= 0)):
        return None
    stays = all(change.after.stun > 0 for change in scene.changes(ENGINE, 0, 2))
    if moved and stays and scene.paces[RECORDED] and not step_lengths.settled_apart(scene) and scene.touching:
        return scene.parts("contact", f"it is held against {scene.who(scene.touching).label}")
    return scene.parts("status", "the engine has it stunned about then")


def _deploying(scene: Scene) -> Cause | None:
    """Its deploy ends on another tick. An engine counts the time under ground as deploying."""
    lately = (m for m in (*scene.during(-2, 0), scene.before) if m)
    if any(sum(body.deploying for body in m.bodies) == 1 for m in lately):
        if scene.stunned_deploying:
            return scene.parts("status", "the engine had it stunned while it deployed")
        if not any(m.recorded and m.recorded.state == game.UNDERGROUND for m in scene.story):
            return scene.parts("spawn", "its deploy ends on another tick")
        if scene.age > NEWBORN and not step_lengths.unlike(*scene.paces):
            return scene.parts("spawn", "it has tunnelled alike until now, and makes for another point")
        return scene.parts("walking", "its way under ground took another time")
    now = scene.now(RECORDED)
    unseen = now and now.elapsed > 1 and now.before.deploying and not now.after.deploying
    if (
        unseen
        and step_lengths.unlike(*scene.paces)
        and not step_lengths.settled_apart(scene)
        and not scene.touching
    ):
        return scene.parts("spawn", "its deploy ends in missed ticks, and one side has a step's start")
    return None


def _settling(scene: Scene) -> Cause | None:
    """A unit that has just appeared and differs while it slides into its place was put down differently."""
    differs, age = scene.moment.differs, scene.age
    sliding = differs == POSITION and (min(scene.paces) > game.PUSH or age <= 1)
    slid = age <= 2 or any(c.step > game.PUSH for source in SOURCES for c in scene.changes(source, last=0))
    laid = sliding or (slid and differs & POSITION and step_lengths.unlike(*scene.paces))
    # If it never slid, and keeps the pace of its first step in each table, it only walks at another pace.
    kept = [step_lengths.steady(scene, source, 3) or 0 for source in SOURCES]
    if (
        age <= 2
        and step_lengths.unlike(*kept)
        and not any(map(step_lengths.unlike, kept, scene.paces))
        and max(kept) <= game.PUSH
    ):
        laid = False
    stood = any(not c.step and c.after.state == game.WALKING for c in scene.changes(RECORDED, last=-1))
    if any(body.deploying for body in scene.moment.bodies) or (age <= NEWBORN and laid and not stood):
        return scene.parts("spawn", f"it appeared on tick {scene.tick - age} and is still taking its place")
    return None


def status_cause(scene: Scene) -> Cause | None:
    if scene.moment.differs == PATH and scene.age > NEWBORN:
        return _deploying(scene)  # whatever holds or throws it does so alike in both tables
    return scene.first_of((_thrown_in_engine, _thrown_in_recording, _stunned, _deploying, _settling))
