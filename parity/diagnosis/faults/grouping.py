"""Groups a corrected replay's slips into mistakes, so that what follows from a mistake is not counted again.

A Knight steps 10 too short on 20 frames on end. The first slip begins a mistake, and the other 19 continue it. He
reaches his target a tick late, and is put on the right point, but his attack timer stays a tick behind. So each of
his hits slips too, and those slips are consequences of the same mistake.

Each slip is asked in turn whether it continues a mistake, by `CONTINUATIONS`, or else follows from one, by
`origins.ORIGINS`. If neither, it begins a new one.
"""

from collections.abc import Callable

from parity.diagnosis.faults import origins
from parity.diagnosis.faults.past import Groups, Past, Sign, SlipRule, Trace, answers
from parity.diagnosis.faults.turns import turns
from parity.diagnosis.replay.slip_groups import BIRTHS, HITS, SETTLING, SlipGroup, is_slight
from parity.diagnosis.replay.slips import Corrected, Slip
from parity.model.table import Table

# Of the slips on one frame, the earlier kind explains the later.
ORDER = ("killed", "spared", "hp", "missing", "extra", "birth", "position", "target", "path_n")


def group_slips(
    corrected: Corrected,
    truth: Table,
    excuse_of: Callable[[Slip], str | None] = lambda slip: None,
    is_inexcusable: Callable[[Slip], bool] = lambda slip: False,
) -> list[SlipGroup]:
    """The mistakes, in the order in which they begin.

    `excuse_of` gives a slip's cause if that is no fault of the engine. Such a slip joins only a mistake that is excused
    too, so that it adds to no fault. Any other may follow from an excused mistake, unless it `is_inexcusable`.
    """
    slips = sorted(corrected.slips, key=lambda slip: (slip.frame, ORDER.index(slip.kind)))
    past, groups = Past(slips, corrected, truth), []
    error_changes = turns(slips, past.ticks)

    def origin_of(slip: Slip, excuse: str | None) -> tuple[Sign, SlipGroup] | None:
        for sign, group in answers(origins.ORIGINS, past, slip):
            if group.excuse if excuse else not (group.excuse and is_inexcusable(slip)):
                return sign, group
        return None

    for slip in slips:
        excuse = excuse_of(slip)
        sign, group = next(answers(CONTINUATIONS, past, slip), (None, None))
        if group and group.excuse != excuse:
            group = None
        is_another_error = slip.kind == "position" and (slip.frame, slip.entity) in error_changes
        if group and (excuse or not is_another_error):
            group.slips.append(slip)
        elif not group and (origin := origin_of(slip, excuse)):
            sign, group = origin
            group.consequences.append(slip)
            if slip.kind in BIRTHS or not past.in_wake(group, slip):
                group.renewed = slip.frame
        else:
            group = SlipGroup([slip], excuse=excuse)
            groups.append(group)
        past.note(Trace(slip, group, is_repeat=sign is origins.passed_over))
    return groups


def goes_on(past: Past, slip: Slip) -> Groups:
    """A wrong step, route, target or decay goes on in its unit's next slip of that kind."""
    last = past.last(slip.entity, slip.kind)
    if last is None or past.ticks_between(last.slip, slip) > SETTLING:
        return
    first = last.group.slips[0]
    if last.slip is not last.group.slips[-1] or (first.kind, first.entity) != (slip.kind, slip.entity):
        return
    if slip.kind == "hp":
        is_gradual = is_slight(slip, past.truth) and is_slight(first, past.truth)
    elif slip.kind == "target":
        is_gradual = past.is_just_before(last, slip)
    else:
        is_gradual = slip.kind == "position" or slip.entity in past.corrected.rerouted
    if is_gradual:
        yield last.group


def same_wave(past: Past, slip: Slip) -> Groups:
    """A wrong birth goes on in the same unit's birth on the other side, and in the next unit's of its card."""
    if slip.kind == "birth" and slip.entity in past.corrected.added:
        return
    if own := past.wrong_birth(slip):
        if own.slips[0].kind in BIRTHS:
            yield own
        return
    for trace in past.of_its_card(slip, BIRTHS):
        if any(trace.slip is other for other in trace.group.slips):
            yield trace.group


def shot_again(past: Past, slip: Slip) -> Groups:
    """A shot that landed late for no seen reason goes on in its shooter's next: each may have flown wrong."""
    if past.timers.flies_astray(slip) and not past.timers.undone_by(slip):
        yield from (group for group in past.timers.mistiming(slip) if group.slips[0].kind in HITS)


CONTINUATIONS = (
    SlipRule(("wear", "hp", "position", "target", "path_n"), goes_on),
    SlipRule(BIRTHS, same_wave),
    SlipRule(HITS, shot_again),
)
