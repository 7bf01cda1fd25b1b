"""Causes of a step of another length: a charge, a slow or a rage."""

from parity.diagnosis import step_lengths
from parity.diagnosis.history import POSITION
from parity.diagnosis.scene import AFTERMATH, ENGINE, NEWBORN, RECORDED, SOURCE_NAMES, SOURCES, Cause, Scene
from parity.diagnosis.unit_traits import WOBBLE
from parity.model import game

# Multiples of a unit's own pace.
PLAIN, SLOWED, RAGED, CHARGING = (0.9, 1.1), (0.45, 0.9), (1.15, 1.45), (1.9, 2.1)
BUFFED = (1.12, 1.6)  # the ratios between a plain pace and a buffed one


def _within(ratio: float, *ranges: tuple[float, float]) -> bool:
    return any(low < ratio < high for low, high in ranges)


def charging(scene: Scene) -> Cause | None:
    if not scene.moment.differs & POSITION or scene.age <= NEWBORN:
        return None
    slow, fast = sorted(scene.paces)
    was, own = step_lengths.steady(scene, ENGINE, -2), step_lengths.own_pace(scene, ENGINE)
    # A slow to half pace also ends in a doubling, but at the unit's own pace.
    if (
        was
        and own
        and not step_lengths.unlike(was, slow)
        and _within(fast / was, CHARGING)
        and step_lengths.unlike(fast, own)
    ):
        return scene.parts("walking", "one side doubles its pace, as in a charge")
    strides = [step_lengths.strides(scene, source, 10) for source in SOURCES]
    charges = [any(_within(stride, CHARGING) for stride in kept) for kept in strides]
    if sum(charges) == 1 and any(_within(stride, PLAIN) for stride in strides[charges.index(False)]):
        return scene.parts("walking", f"only {SOURCE_NAMES[charges.index(True)]} has it charging")
    return None


def buffed(scene: Scene) -> Cause | None:
    """In one table the unit keeps, or has kept, a pace that only a slow or a rage gives."""
    if abs(scene.paces[RECORDED] - scene.paces[ENGINE]) < WOBBLE:
        return None
    for source in (
        SOURCES if scene.engine_shows(lambda body: body.buffs, AFTERMATH, AFTERMATH) else (RECORDED,)
    ):
        for frames in (3, -3):
            pace = step_lengths.steady(scene, source, frames)
            own = pace and step_lengths.own_pace(scene, source)
            free = not scene.touching or (frames > 0 and step_lengths.settled_apart(scene))
            if pace and own and free and _within(pace / own, SLOWED, RAGED):
                return scene.parts(
                    "status", f"{SOURCE_NAMES[source]} has it at {pace / own:.0%} of its own pace"
                )
    return None


def buff_changes(scene: Scene) -> Cause | None:
    ahead = 1 if max(scene.paces) < game.PUSH else AFTERMATH
    if scene.paces[RECORDED] and step_lengths.unlike(*scene.paces) and scene.buffs_change(AFTERMATH, ahead):
        return scene.parts("status", "in the engine a buff begins or ends about then")
    return None


def doubled(scene: Scene) -> Cause | None:
    slow, fast = sorted(scene.paces)
    if slow and _within(fast / slow, CHARGING):
        return scene.parts("walking", "one is twice the other, as in a charge")
    return None


def breaks_stride(scene: Scene) -> Cause | None:
    """The recorded unit leaves a steady pace for another, as under a buff that the engine lacks."""
    earlier, later = step_lengths.steady(scene, RECORDED, -2), step_lengths.steady(scene, RECORDED, 2)
    if earlier and later and step_lengths.unlike(*scene.paces):
        slow, fast = sorted((earlier, later))
        if _within(fast / slow, BUFFED):
            return scene.parts("status", "the recording changes from one steady pace to another")
    return None
