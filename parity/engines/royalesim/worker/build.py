"""What a royalesim build is: its identity, its ledger of settings and the text of its card table."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import royalesim

from .naming import HAND

Json = dict[str, Any]
Point = tuple[int, int]

sim: Any = royalesim  # a compiled module with no stubs
TOWER_ORDER = [[0, 1, 2], [0, 1, 2]]
SUBTILES = 18  # to one native unit
ROW_CELLS = 36  # half tiles across the arena


def _entries(ledger_text: str) -> dict[str, dict[str, Any]]:
    return {
        f"{section}.{key}": entry
        for section, keys in json.loads(ledger_text).items()
        if isinstance(keys, dict)
        for key, entry in keys.items()
        if isinstance(entry, dict) and "value" in entry
    }


@functools.cache
def ledger() -> dict[str, dict[str, Any]]:
    return _entries(sim.EMBEDDED_CALIBRATION_JSON)


def refuse_if_stale() -> None:
    """A ledger edited since the build would measure the old engine under the new ledger's name."""
    path = sim.data_dir() / "calibration.json"
    text = path.read_text(encoding="utf-8") if path.is_file() else sim.EMBEDDED_CALIBRATION_JSON
    if text == sim.EMBEDDED_CALIBRATION_JSON:
        return
    edited, built = ({key: e["value"] for key, e in side.items()} for side in (_entries(text), ledger()))
    changed = sorted(key for key in edited.keys() | built.keys() if edited.get(key) != built.get(key))
    if changed:
        raise ValueError(f"the build is stale: rebuild it, as its ledger has changed {', '.join(changed)}")


@functools.cache
def table_files() -> list[Path]:
    """The card tables that a checkout's build reads from disk. A wheel reads none, and its data lie in its package."""
    if sim.data_dir().parent == Path(sim.__file__).resolve().parent:
        return []
    return sorted((sim.data_dir() / "derived").glob("cards*.json"), key=lambda path: len(path.name))


def binary_digest() -> str:
    """Names the code and data that run, whatever the version number says."""
    package = Path(sim.__file__).parent
    code = sorted(path for path in package.iterdir() if path.suffix in (".py", ".so", ".pyd"))
    state = hashlib.sha256()
    for path in (*code, *table_files()):
        state.update(path.read_bytes())
    return state.hexdigest()[:16]


def portable_digest() -> str:
    """The digest of the ledger's values and the arena, as RoyaleGym's traces state it."""
    arena = {key: value for key, value in json.loads(sim.EMBEDDED_ARENA_JSON).items() if key != "provenance"}
    data = {"calibration": {key: entry["value"] for key, entry in ledger().items()}, "arena": arena}
    return hashlib.sha256(json.dumps(data, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:16]


@functools.cache
def card_table(version: str | None) -> tuple[str, dict[str, Any]]:
    """The text of a card table, and its content. A release with one table names no version."""
    texts = [path.read_bytes().decode() for path in table_files()]
    texts += [sim.EMBEDDED_CARDS_JSON]
    texts += [getattr(sim, name) for name in dir(sim) if name.startswith("EMBEDDED_CARDS_1")]
    for text in texts:
        table = json.loads(text)
        if version in (None, table.get("version")):
            return text, table
    raise ValueError(f"the build does not publish the text of its card table {version}")


def start_idle(battle: Any, card: int = 0, tower_hp: list[list[int]] | None = None, **more: Any) -> None:
    """Begins a battle that is only to be asked something, with one card in both decks."""
    battle.reset(0, [[card] * HAND] * 2, 0, 0, None, tower_hp, [], **more)
