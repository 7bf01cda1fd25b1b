"""The values that a search may try: the ledger's, and those that the user gives."""

import fnmatch
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from parity.engines.protocol import Setting
from parity.execution.options import assignment, parse_values
from parity.model.errors import ParityError, suggestion
from parity.model.script import Settings

Ledger = Mapping[str, Setting]
RANGE = re.compile(r"\s*(-?\d{1,18})\.\.(-?\d{1,18})(?::(\d{1,18}))?\s*")
MOST_VALUES = 1000  # of one setting
AS_GIVEN = ""  # in place of a value: the one that a battle had before the search


class CandidateValue(NamedTuple):
    key: str
    text: str  # its value as JSON, so that it can be hashed

    @classmethod
    def of(cls, key: str, value: Any) -> "CandidateValue":
        return cls(key, assignment(key, value).removeprefix(f"{key}="))

    @property
    def value(self) -> Any:
        return json.loads(self.text)

    def __str__(self) -> str:
        return f"{self.key}={self.text}"


# Candidates that are tried as one. Most hold one, and two where neither works alone.
Change = tuple[CandidateValue, ...]


def changed(chosen: Change, change: Iterable[CandidateValue]) -> Change:
    latest = {candidate.key: candidate for candidate in (*chosen, *change)}
    return tuple(sorted(candidate for candidate in latest.values() if candidate.text != AS_GIVEN))


def undoing(change: Iterable[CandidateValue]) -> Change:
    return tuple(CandidateValue(candidate.key, AS_GIVEN) for candidate in change)


def as_settings(chosen: Change) -> Settings:
    return {candidate.key: candidate.value for candidate in chosen}


def in_force(ledger: Ledger, settings: Settings, key: str) -> CandidateValue | None:
    """Spelt as the ledger's candidates are. None for a setting of which nothing says the value."""
    if key in ledger:
        return CandidateValue.of(key, ledger[key].choice(settings.get(key, ledger[key].value)))
    return CandidateValue.of(key, settings[key]) if key in settings else None


def matching_keys(ledger: Ledger, patterns: Sequence[str]) -> list[str]:
    if not ledger:
        raise ParityError("the engine publishes no ledger; name one setting with --keys and its --values")
    for pattern in patterns:
        if not fnmatch.filter(ledger, pattern):
            raise ParityError(f"no setting matches {pattern!r}{suggestion(pattern, ledger)}")
    return [key for key in ledger if not patterns or any(fnmatch.fnmatchcase(key, p) for p in patterns)]


def _values_in(text: str) -> Sequence[Any]:
    """`A,B,C`, or the whole numbers `LOW..HIGH` or `LOW..HIGH:STEP`, with both ends."""
    if not (found := RANGE.fullmatch(text)):
        if re.fullmatch(r"[-\d.:\s]*\.\.[-\d.:\s]*", text):
            raise ParityError(f"the range {text!r} is not LOW..HIGH or LOW..HIGH:STEP, in whole numbers")
        return parse_values(text)
    low, high, step = int(found[1]), int(found[2]), int(found[3] or 1)
    if low > high or not step:
        raise ParityError(f"the range {text!r} holds no number")
    return range(low, high + 1, step)


def by_key(
    patterns: Sequence[str], values: Sequence[Any] | Mapping[str, Sequence[Any]]
) -> Mapping[str, Sequence[Any]]:
    """Values that name no setting are those of the one that the patterns name."""
    if isinstance(values, Mapping):
        return values
    if not values:
        return {}
    if len(patterns) != 1 or re.search(r"[*?[]", patterns[0]):
        raise ParityError("explicit values need --keys to name exactly one setting")
    return {patterns[0]: values}


def parse_given(patterns: Sequence[str], text: str) -> Mapping[str, Sequence[Any]]:
    """What `--values` takes: values, after `KEY=` unless the patterns name the setting."""
    named = re.match(r"\s*([\w.]+)=", text)
    return {named[1]: _values_in(text[named.end() :])} if named else by_key(patterns, _values_in(text))


def listed(
    ledger: Ledger, patterns: Sequence[str], values: Mapping[str, Sequence[Any]]
) -> list[CandidateValue]:
    """The ledger's own value is among them, since a client or the user may have set another."""
    for key in values:
        if len(values[key]) > MOST_VALUES:
            raise ParityError(
                f"{key} is given {len(values[key]):,} values, and the most is {MOST_VALUES:,}; "
                "take a step, as in 0..5000:50, and then narrow the range"
            )
        if ledger and key not in ledger:
            raise ParityError(f"no setting is named {key!r}{suggestion(key, ledger)}")
    keys = matching_keys(ledger, patterns) if ledger or not values else []
    options: dict[str, Sequence[Any]] = {
        key: [*ledger[key].candidates, ledger[key].choice(ledger[key].value)]
        for key in keys
        if not ledger[key].fixed
    }
    found = (CandidateValue.of(key, value) for key, given in {**options, **values}.items() for value in given)
    return list(dict.fromkeys(found))
