"""How a corpus is to be played, and a project's defaults for that in parity.toml."""

import contextlib
import json
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from parity.engines import builtin
from parity.engines.connection import TIMEOUT
from parity.model.errors import ParityError, one_line, suggestion
from parity.model.results import Pairing
from parity.model.script import Settings
from parity.storage import stream

CONFIG = "parity.toml"


class Client(Struct, frozen=True, forbid_unknown_fields=True):
    card_table: str


class Fitted(Struct, frozen=True, forbid_unknown_fields=True):
    keys: tuple[str, ...] = ()  # the settings whose values `parity fit` chose


class Options(Struct, frozen=True, kw_only=True):
    recordings: tuple[str, ...] = ("recordings",)
    engine: str = builtin.NAME
    settings: Settings = msgspec.field(default_factory=dict, name="set")
    pairing: Pairing = "tick"
    whole_only: bool = False
    jobs: Annotated[int, Meta(ge=1)] | None = None
    cache: bool = True
    timeout: Annotated[float, Meta(gt=0, le=1e6)] = TIMEOUT
    scheduler: str | None = None
    baseline: str = "parity-baseline.jsonl"
    clients: dict[str, Client] = {}
    fitted: Fitted = Fitted()

    @property
    def processes(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or cores or 1

    def card_table_of(self, client: str | None) -> Settings:
        """The setting that selects a client's card table: that of the longest version it begins with."""
        matches = [version for version in self.clients if f"{client}.".startswith(f"{version}.")]
        return {builtin.TABLE_SETTING: self.clients[max(matches, key=len)].card_table} if matches else {}


def load_options(root: Path, **given: Any) -> Options:
    """The project's defaults, under whatever is given. Given settings add to the project's."""
    path = root / CONFIG
    known = Options.__struct_encode_fields__
    try:
        stored = tomllib.loads(stream.utf8(path.read_bytes()).decode()) if path.exists() else {}
        for key in stored.keys() - set(known):
            raise ParityError(f"{CONFIG} has the unknown key {key!r}{suggestion(key, known)}")
        if isinstance(stored.get("recordings"), str):
            stored["recordings"] = [stored["recordings"]]
        msgspec.convert(stored, Options)
    except (OSError, ValueError) as error:
        raise ParityError(f"{CONFIG} cannot be read: {one_line(error)}") from error
    settings = {**_dotted(stored.get("set", {})), **(given.pop("settings", None) or {})}
    chosen = {key: value for key, value in given.items() if value is not None}
    try:
        return msgspec.convert({**stored, **chosen, "set": dict(sorted(settings.items()))}, Options)
    except msgspec.ValidationError as error:
        raise ParityError(f"an option is not valid: {error}") from error


def _dotted(table: Settings) -> Settings:
    """TOML reads an unquoted `section.KEY` as a table within a table."""
    flat: Settings = {}
    for name, value in table.items():
        nested = "." not in name and isinstance(value, dict)
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if nested else {name: value}
    return flat


def parse_value(text: str) -> Any:
    """JSON, or a bare word for a string."""
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(text)
    if text.strip()[:1] in ("{", "[", '"', ""):
        raise ParityError(f"the value {text!r} is neither JSON nor a bare word")
    return text.strip()


def parse_settings(assignments: Iterable[str]) -> Settings:
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise ParityError(f"--set {assignment!r} is not of the form section.KEY=VALUE")
        settings[key.strip()] = parse_value(value)
    return settings


def assignment(key: str, value: Any) -> str:
    """A setting as `--set` takes it."""
    return f"{key}={json.dumps(value, separators=(',', ':'))}"


def parse_values(text: str) -> list[Any]:
    """Values with commas between them."""
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(f"[{text}]", type=list[Any]) or [parse_value(text)]
    return [parse_value(part) for part in text.split(",")]
