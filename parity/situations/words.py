"""How often a fault shows and when, in words."""

from collections.abc import Sequence

from parity.model.findings import Clause, Fault
from parity.model.wording import count_of
from parity.situations.situation import SITUATION

# The columns that a condition may test, in the order in which equals are named.
WORDS = {
    "side": ("on side {}", "on the side that is not {}"),
    **{column.name: column.words for column in SITUATION if column.words},
    "tick": ("from tick {} on", "before tick {}"),
}
LASTING = ("side", *(column.name for column in SITUATION if column.lasting))
GROWING = ("walked", "age", "tick")  # what is under a threshold on one of these came before it
ALWAYS = 0.9  # of its rows, on which a fault with no condition is nearly always wrong
NAMED_TIES = 3


def _value(clause: Clause) -> str:
    return f"{clause.value:,}" if isinstance(clause.value, int) else clause.value


def phrase(when: Sequence[Clause]) -> str:
    each = (WORDS[clause.column][clause.op in ("<", "!=")].format(_value(clause)) for clause in when)
    said = " and ".join(each)
    return said.replace(" and when ", " and ") if said.startswith("when ") else said


def _ties(fault: Fault) -> str:
    """Of a condition with two tests, each says which of them it stands for."""
    tests = [
        f"{other.column} {other.op} {_value(other)}" + (f" for {own.column}" if len(tie) > 1 else "")
        for tie in fault.ties
        for other, own in zip(tie, fault.when, strict=True)
        if other != own
    ]
    more = f" and {len(tests) - NAMED_TIES} more" if len(tests) > NAMED_TIES else ""
    return f"ties with {', '.join(tests[:NAMED_TIES])}{more}"


def evidence(fault: Fault, claim: str | None, of_others: bool, searched: bool) -> str:
    """The fault's own words, or `claim` in place of its summary, with its condition and its counts."""
    assert fault.wrong is not None and fault.of is not None
    said, _, extent = fault.evidence.partition(" (")
    said = said.replace(fault.summary, claim) if claim and fault.summary else said
    counts = f"wrong on {fault.wrong:,} of {count_of(fault.of, 'row')}"
    if fault.otherwise:
        said += f"{', on a unit' if of_others else ''} {phrase(fault.when)}"
        wrong, of = fault.otherwise
        before = len(fault.when) == 1 and fault.when[0].op == ">=" and fault.when[0].column in GROWING
        counts += f", and on {wrong:,} of {of:,} {'before' if before else 'otherwise'}"
    elif fault.always:
        counts = f"{'always' if fault.wrong == fault.of else 'nearly always'}: {counts}"
    elif searched:
        counts += ", no condition found"
    details = [counts, count_of(fault.units, "unit"), *([_ties(fault)] if fault.ties else [])]
    return f"{said} ({'; '.join([*details, extent.removesuffix(')')] if extent else details)})"
