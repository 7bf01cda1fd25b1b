"""Causes of a difference in a unit's target, which it also drops for reasons other than its choice."""

from itertools import pairwise

from parity.diagnosis.history import PRESENCE, TARGET
from parity.diagnosis.scene import AFTERMATH, ENGINE, FLIGHT, RECORDED, RETARGET, Cause, Scene
from parity.model import game
from parity.model.table import NO_TARGET

BRIEF = 2  # ticks between the two tables doing one thing
HELD = 6  # ticks; longer than a unit takes to pick anew


def _targets(scene: Scene) -> str:
    recorded, engine = (scene.history.label(body.target) for body in scene.moment.bodies)
    return (
        f"{scene.name} targets {engine} on tick {scene.tick}; "
        f"in the recording it targets {'another ' * (recorded == engine)}{recorded}"
    )


def _stunned_in_recording(scene: Scene) -> Cause | None:
    """A recording has no column for a stun, but the unit drops a living target and stays as it is."""
    now, kept = scene.now(RECORDED), scene.moment.bodies[ENGINE].target
    if not now or kept < 0 or (now.before.target, now.after.target) != (kept, NO_TARGET):
        return None
    later = scene.changes(RECORDED, 1, HELD)
    frozen = all(
        (c.after.target, c.after.state) == (NO_TARGET, game.ATTACKING) and c.step < 30 for c in later
    )
    lives = any(m.recorded for m in scene.history.span(kept, scene.tick + HELD, scene.tick + RETARGET))
    if later and frozen and lives:
        return Cause("status", f"{_targets(scene)}, and stops there in mid-attack as if stunned")
    return None


def _doomed(scene: Scene) -> Cause | None:
    """A unit lets go of a target as soon as the shots under way will kill it."""
    old = scene.before.bodies[0].target if scene.before else NO_TARGET
    holding = [source for source, body in enumerate(scene.moment.bodies) if body.target == old]
    if old < 0 or len(holding) != 1:
        return None
    follows = any(change.after.target != old for change in scene.changes(holding[0], 1, BRIEF))
    returns = any(change.after.target == old for change in scene.changes(1 - holding[0], 1, AFTERMATH))
    fate = next((m for m in scene.history.span(old, scene.tick + 1, scene.tick + FLIGHT) if m.differs), None)
    if follows and not returns and fate and fate.differs & PRESENCE:
        shots = f"the shots that kill {scene.history.label(old)} land on tick {scene.tick_of(fate)} on one side only"
        return Cause("attack-timing", f"{_targets(scene)}; {shots}")
    return None


def _hidden(scene: Scene) -> Cause | None:
    """A buff that comes with no hit, such as a cloak, hides or shows the target on slightly different ticks."""
    if all(m.differs & TARGET for m in scene.during(1, BRIEF)):
        return None
    for aimed in (body.target for body in scene.moment.bodies if body.target >= 0):
        rows = [m.engine for m in scene.history.span(aimed, scene.tick - 3, scene.tick + BRIEF) if m.engine]
        struck = any(b.buffs > a.buffs and b.hp < a.hp for a, b in pairwise(rows))
        if len({row.buffs for row in rows}) > 1 and not struck:
            buff = f"a buff on {scene.history.label(aimed)} begins or ends about then"
            return Cause("status", f"{_targets(scene)}; {buff}")
    return None


def target(scene: Scene) -> Cause:
    return scene.first_of((_stunned_in_recording, _doomed, _hidden)) or Cause("targeting", _targets(scene))
