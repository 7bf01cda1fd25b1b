"""Names two runs by what differs between them."""

from parity.execution.options import assignment
from parity.execution.runs.saved import SavedRun
from parity.model.script import Settings
from parity.model.wording import count_of

MOST_SETTINGS = 3  # that a name spells out


def _own_settings(own: Settings, other: Settings) -> list[str]:
    return sorted({assignment(*item) for item in own.items()} - {assignment(*item) for item in other.items()})


def name_of(own: SavedRun, other: SavedRun) -> str:
    a, b = own.run.signature, other.run.signature
    parts = []
    if a.engine != b.engine:
        parts.append(a.engine)
    elif a.engine_build != b.engine_build:
        parts.append(f"build {a.engine_build[:12]}")
    settings, others = _own_settings(a.overrides, b.overrides), _own_settings(b.overrides, a.overrides)
    if len(settings) > MOST_SETTINGS:
        parts.append(count_of(len(settings), "setting"))
    elif settings or others:
        parts += settings or ["no further setting" if a.overrides else "default settings"]
    if parts:
        return ", ".join(parts)
    for label, value, other_value in (
        ("card table", a.card_table, b.card_table),
        ("run", own.run.name or own.folder.name, other.run.name or other.folder.name),
        ("parity", a.harness, b.harness),
    ):
        if value != other_value:
            return f"{label} {value}"
    return a.engine
