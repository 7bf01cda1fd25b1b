"""The manifest beside a corpus's fixtures: each battle, and how far the engine can play it."""

from parity.execution.corpus.items import Corpus
from parity.execution.jobs.harness import Harness
from parity.model.digests import pretty_json
from parity.model.recording import Provenance
from parity.model.results import Battle
from parity.storage import parquet
from parity.storage.files import write_atomic

FIELDS = (
    "name",
    "status",
    "reason",
    "until",
    "origin",
    "client",
    "card_table",
    "recording_digest",
    "source",
    "notes",
)


def write_manifest(harness: Harness, battles: list[Battle], found: Corpus) -> None:
    listed = [{name: getattr(battle, name) for name in FIELDS} for battle in battles]
    manifest = {
        "format": parquet.FORMAT,
        "engine": str(harness.engine.identity),
        "battles": listed,
        "duplicates": found.duplicates,
        "unread": found.unread,
    }
    folder = harness.workspace.fixtures / harness.setup.cards(Provenance()).hash
    write_atomic(folder / "manifest.json", pretty_json(manifest))
