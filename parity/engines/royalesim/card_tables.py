"""Knows which of royalesim's card tables a client version, or a table's hash, stands for."""

import functools
import re
import tomllib
from pathlib import Path

import msgspec

SETTING = "cards.CARD_TABLE"
DEFAULT = "client15535"
DEFAULT_CLIENT = "16.402"  # the one that the engine's own settings model
CONTENT_SERIES = "16.402."  # within it, each content update brings a table of its own


class _Known(msgspec.Struct):
    clients: list[str]
    hashes: list[str]


@functools.cache
def _known() -> dict[str, _Known]:
    text = Path(__file__).with_name("card_tables.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, _Known])


def is_table_setting(key: str) -> bool:
    """Whether a setting changes the card table, which fixtures are pinned to."""
    return key.startswith("cards.")


def clients() -> list[str]:
    """Those whose table is known, the default first."""
    return [client for table in _known().values() for client in table.clients]


def of_content_version(client: str | None) -> str | None:
    """The table of a version such as 16.402.22. One with no content version does not say."""
    listed = (name for name, table in _known().items() if client in table.clients)
    return next(listed, None) if is_content_version(client) else None


def is_content_version(client: str | None) -> bool:
    return (client or "").startswith(CONTENT_SERIES)


def of_hash(table_hash: str | None) -> str | None:
    return next((name for name, table in _known().items() if table_hash in table.hashes), None)


def ran_default(client: str) -> bool:
    """Whether a client is one of the default table's, as 15.535 is and 17.10.3 is not."""
    series = [_version(listed)[:2] for listed in _known()[DEFAULT].clients]
    return _version(client)[:2] in series and not is_content_version(client)


def nearest_first(client: str) -> list[str]:
    """The listed clients that an unlisted one may share a table with: the latest before it first."""
    listed = sorted((other for other in clients() if f"{other}.".startswith(CONTENT_SERIES)), key=_version)
    before = [other for other in listed if _version(other) <= _version(client)]
    return before[::-1] + listed[len(before) :]


def newest_first() -> list[str]:
    return sorted(clients(), key=_version, reverse=True)


def _version(client: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", client)]
