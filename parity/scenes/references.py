"""Chooses the reference: an engine that is right where a recording shows a mistake, and so can play new scenes."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, structs

from parity.engines import builtin
from parity.execution.corpus.selection import Selection, select
from parity.execution.jobs.harness import Harness
from parity.execution.options import parse_settings
from parity.model.errors import ParityError
from parity.model.findings import Mistake
from parity.model.results import Battle
from parity.model.script import Build, Settings
from parity.search import mending


class Reference(Struct, frozen=True):
    engine: str  # its SPEC
    settings: Settings = {}


def reference_for(harness: Harness, battle: Battle, mistake: Mistake) -> Reference:
    """The engine that made the recording, or else the harness's own under the settings that mend the mistake."""
    if battle.made_by and (spec := next(_makers(harness, battle.made_by), None)):
        return Reference(spec)
    if battle.origin == "client":
        whose = "the game played it"
    else:
        whose = f"the engine that made it, {battle.made_by or 'which it does not name'}, is not at hand"
    advice = "name an engine that is right there with --reference SPEC"
    if not harness.engine.ledger:
        raise ParityError(
            f"{whose}, and this engine lists no settings that could mend it; {advice}, such as {builtin.NAME}"
        )
    paths = [harness.workspace.root / Path(path) for path in (battle.source, *battle.seats)]
    several = len(select(harness, Selection(paths)).items) > 1
    found = mending.mend(harness, Selection(paths, [battle.name] if several else []), mistake.tick)
    for remedy in found.remedies:
        if remedy.whole:
            return Reference(harness.options.engine, harness.options.settings | parse_settings(remedy.set))
    raise ParityError(
        f"{whose}, and none of the engine's {found.candidates:,} other values mends it; {advice}"
    )


def _makers(harness: Harness, maker: Build) -> Iterator[str]:
    """The SPECs that have a build's identity. One that is running already comes before one to install."""
    for engine in (harness.engine, harness.setup.reference):
        if structs.replace(maker, card_table=None).admits(engine.portable("")):
            yield engine.spec
    yield from filter(None, [builtin.releases.spec_for(maker)])
