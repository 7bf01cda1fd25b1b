"""Chooses the card table that a recording is split and played under, by its client or by its table's hash."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from parity.engines.protocol import Setting
from parity.model.errors import one_line
from parity.model.recording import Provenance
from parity.model.script import Settings

SETTING = "cards.CARD_TABLE"
DEFAULT = "client15535"
DEFAULT_CLIENT = "16.402"  # the one that the engine's own settings model
CONTENT_SERIES = "16.402."  # within it, each content update brings a table of its own
_KNOWN = tomllib.loads(Path(__file__).with_name("card_tables.toml").read_text(encoding="utf-8"))
BY_CLIENT: dict[str, str] = {client: name for name, table in _KNOWN.items() for client in table["clients"]}
BY_HASH: dict[str, str] = {listed: name for name, table in _KNOWN.items() for listed in table["hashes"]}


def is_table_setting(key: str) -> bool:
    """Whether a setting changes the card table, which fixtures are pinned to."""
    return key.startswith("cards.")


def _version(client: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", client)]


def _of_content_version(client: str | None) -> str | None:
    """The table of a version such as 16.402.22. One with no content version does not say."""
    return BY_CLIENT.get(client) if client and client.startswith(CONTENT_SERIES) else None


def _ran_default(client: str) -> bool:
    """Whether a client is one of the default table's, as 15.535 is and 17.10.3 is not."""
    series = [_version(listed)[:2] for listed, table in BY_CLIENT.items() if table == DEFAULT]
    return _version(client)[:2] in series and not client.startswith(CONTENT_SERIES)


def _nearest_first(client: str) -> list[str]:
    """The listed clients that an unlisted one may share a table with: the latest before it first."""
    listed = sorted((other for other in BY_CLIENT if f"{other}.".startswith(CONTENT_SERIES)), key=_version)
    before = [other for other in listed if _version(other) <= _version(client)]
    return before[::-1] + listed[len(before) :]


@dataclass(frozen=True)
class TableChoice:
    """Among the tables of one build."""

    ledger: Callable[[], dict[str, Setting]]
    # The hash of the table that some settings load; None if they are refused.
    hash_under: Callable[[Settings], str | None]

    def _hash_of(self, name: str) -> str | None:
        """None if the build lacks that table."""
        return self.hash_under({SETTING: name} if name != DEFAULT else {})

    def _table_with(self, table_hash: str | None) -> str | None:
        """The name of the table that has a hash: in a release, or in this build."""
        if table_hash is None:
            return None
        listed = BY_HASH.get(table_hash)
        setting = None if listed else self.ledger().get(SETTING)
        names = dict.fromkeys([DEFAULT, *(setting.candidates if setting else [])])
        return listed or next((name for name in names if self._hash_of(name) == table_hash), None)

    def _stated(self, source: Provenance) -> str | None:
        """The card table that a recording names. None if it names one that is not known."""
        if source.pinned:
            return self._table_with(source.table) or DEFAULT
        named = source.settings.get(SETTING) or _of_content_version(source.client)
        named = named or self._table_with(source.table)
        unlisted = source.client and not _ran_default(source.client)
        unknown = (unlisted or source.table) and source.origin == "client"
        return str(named) if named else None if unknown else DEFAULT

    def wanted(self, source: Provenance) -> str | None:
        """The table that a recording names, or the one that the hp in its frames showed."""
        if source.inferred_client and not source.pinned:
            return _of_content_version(source.inferred_client) or DEFAULT
        return self._stated(source)

    def wants_default(self, source: Provenance) -> bool:
        return self.wanted(source) == DEFAULT

    def has(self, source: Provenance) -> bool:
        wanted = self.wanted(source)
        return bool(wanted and self._hash_of(wanted))

    def settings(self, source: Provenance) -> Settings:
        """Those that select a recording's table; none for the default, or for one that the build lacks."""
        return {SETTING: self.wanted(source)} if not self.wants_default(source) and self.has(source) else {}

    def why_lacking(self, source: Provenance) -> str:
        client = one_line(source.client, 60)
        content = (
            source.table if source.table and not client.startswith(CONTENT_SERIES) else f"of content {client}"
        )
        return (
            f"the engine lacks the recording's card table, {one_line(self.wanted(source) or content, 80)}; "
            f'to play it on another, name that under [clients."{client}"] in parity.toml'
        )

    def stand_in(self, source: Provenance) -> str | None:
        """The client of the build's newest table, for a real battle with no frames whose own table it lacks."""
        if source.origin == "engine" or (source.client and self.has(source)):
            return None
        newest_first = sorted(BY_CLIENT, key=_version, reverse=True)
        return next((c for c in newest_first if self.has(Provenance(client=c))), None)

    def inferred_client(
        self, source: Provenance, fit: Callable[[Provenance], int | None]
    ) -> tuple[str | None, bool]:
        """The client that fits a recording which does not say what it ran, and whether another has its hp too.

        `fit` is None for a client whose hp the units lack, and else the higher the better its damage fits.
        """
        if source.client is None:
            candidates = list(BY_CLIENT) if source.origin == "client" else []
        else:
            candidates = _nearest_first(source.client) if self._stated(source) is None else []
        trials = {client: Provenance(client=client) for client in candidates}
        fits = {client: fit(trial) for client, trial in trials.items() if self.has(trial)}
        fitting = {client: hits for client, hits in fits.items() if hits is not None}
        client = max(fitting, key=fitting.__getitem__, default=None)
        # The default is what a recording that says nothing is played as, so only another is a finding.
        if client is None or (source.client is None and client == DEFAULT_CLIENT):
            return None, False
        return client, len(fitting) > 1
