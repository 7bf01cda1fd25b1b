"""Replays that prove themselves: conformance of one recording, and the finding that a bundle holds."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

import parity
from parity.engines import releases
from parity.fixtures.builder import Fixture, build
from parity.fixtures.store import Packed
from parity.model.errors import ParityError, one_line
from parity.model.files import code_digest, digest_of
from parity.model.privacy import shareable
from parity.model.results import Battle, Difference, PlayRow, Score
from parity.model.script import Build, Script, Settings
from parity.model.table import SCORED, Table
from parity.recordings.bundle import script_digest
from parity.recordings.recording import Recording
from parity.runs.job import replay
from parity.runs.saved import SavedRun
from parity.runs.settling import as_settled
from parity.runs.setup import Provenance, Setup
from parity.scoring.score import Paired, score

Ending = Literal["finished", "unfinished", "cut"]
PAST_DIVERGENCE = 40  # ticks; more than three frames, however gappy the recording
# Stored digests cover these columns whether a table has them or not, so neither list can change.
ROW_COLUMNS = ("x", "y", "hp", "target", "path_n")
TRUTH_COLUMNS = (
    "x", "y", "hp", "max_hp", "target", "path_n", "state", "radius", "stun", "knockback", "buffs",
    "attack_phase", "attack_progress", "attack_load", "contact", "route", "goal",
)  # fmt: skip


class Finding(Struct, kw_only=True):
    """A bundle's result.json."""

    harness: str
    engine: Build
    settings: Settings  # the user's, on top of those of the recording's client
    script_digest: str
    truth_digest: str
    ending: Ending
    score: Score
    transcript: str = ""  # its last running checksum; a bundle without one has no digest of the engine's rows


class Conformance(Struct, kw_only=True):
    battle: str
    engine: str
    identical: bool
    frames: int  # compared
    tick: int | None = None  # the first that differs
    what: str | None = None
    difference: Difference | None = None
    not_compared: list[str] = []  # recorded columns that the engine does not give
    unplayed: str | None = None  # why the rest of the recording could not be replayed


def harness() -> str:
    return f"{parity.__version__}+{code_digest()[:8]}"


def truth_digest(truth: Table) -> str:
    return truth.digest((*TRUTH_COLUMNS, *sorted(truth.columns.keys() - set(TRUTH_COLUMNS))))


def rows_digest(paired: Paired) -> str:
    """Names what the engine played, in the columns that the recording has."""
    truth, engine = paired.life.truth, paired.life.engine
    return engine.digest([name for name in ROW_COLUMNS if name in truth.columns])


def result_digest(result: bytes) -> str:
    """Names a result.json for its transcript, and so leaves out the transcript's own checksum."""
    return digest_of(msgspec.json.decode(result, type=dict[str, Any]) | {"transcript": ""})


def require_build(wanted: Build, installed: Build, what: str) -> None:
    """Another build would draw a plausible battle that never happened."""
    if not shareable(wanted).admits(shareable(installed)):
        spec = releases.spec_for(wanted)
        remedy = f"add --engine {spec}" if spec else "give that build with --engine"
        raise ParityError(one_line(f"{what} {wanted}, but the engine is {installed}; {remedy}"))


def conform(setup: Setup, name: str, recording: Recording, table: str | None = None) -> Conformance:
    """`table` is the hash of the card table that a bundle was played on."""
    recording = setup.with_inferred_client(recording)
    provenance = Provenance.of(recording.script, table)
    cards = setup.cards(provenance)
    installed = setup.engine.portable(cards.hash)
    if recording.script.origin == "engine":
        if recording.script.made_by is None:
            raise ParityError(
                f"{name} was made by an engine that it does not name, so no build can be held to it; use `parity run`"
            )
        require_build(recording.script.made_by, installed, f"{name} was played by")
    fixture = build(recording, cards)
    ticks = fixture.truth.ticks
    reach = setup.reach(fixture.script, int(ticks[0]), int(ticks[-1]), provenance)
    if reach.until is None:
        raise ParityError(f"{name} cannot be replayed: {reach.reason}")
    result, paired = replay(setup.engine, fixture, setup.settings(provenance), reach.until)
    differences = []
    if failure := result.failure:
        differences.append((failure.tick, f"the engine fails: {failure.reason}"))
    if first := result.first_difference:
        part = "the set-up: " if first.tick == 0 else ""
        differences.append(
            (first.tick, f"{part}side {first.side}'s {first.unit}, {first.column}: {first.detail}")
        )
    differences += [
        (p.tick, f"the play of {p.card}: recorded made, engine refused ({p.refused})")
        for p in result.plays
        if p.refused
    ]
    ended, last = result.engine_end, min(reach.until, int(ticks[-1]))
    # A capture that misses frames shows its end on the first frame after it.
    before_last = int(ticks[-2]) if len(ticks) > 1 else -1
    if ended is not None and ended < last and not (fixture.script.end == last and ended > before_last):
        differences.append((ended + 1, f"the ending: recorded still playing, engine ended on tick {ended}"))
    elif ended is None and fixture.script.end == last:
        differences.append((last, f"the ending: recorded ended on tick {last}, engine still playing"))
    tick, what = min(differences, key=lambda found: found[0], default=(None, None))
    withheld = [c for c in SCORED if c in fixture.truth.columns and c not in paired.life.engine.columns]
    return Conformance(
        battle=name,
        engine=str(installed),
        identical=tick is None and reach.status == "whole" and not withheld,
        frames=result.frames if tick is None else int((ticks <= tick).sum()),
        tick=tick,
        what=what and one_line(what),
        difference=first if first and first.tick == tick else None,
        not_compared=withheld,
        unplayed=reach.reason,
    )


def _as_shared(script: Script, rows: Sequence[PlayRow], last_tick: int) -> Script:
    """As the run played it, with nothing from past the cut and no free text, in which a recorder may name players."""
    script = as_settled(script, rows).until(last_tick)
    plays = [
        replace(play, evidence="", uncertain=row.uncertain and "the recording does not pin it")
        for play, row in zip(script.plays, rows, strict=False)
    ]
    return shareable(replace(script, plays=plays, stop=None, notes=[], aliases={}))


def finding_of(
    saved: SavedRun, battle: Battle, until: int | Literal["divergence"] | None, client_table: Settings
) -> tuple[Packed, Finding]:
    """A saved battle as a bundle holds it. The run's own tables are scored again, up to the cut."""
    life, script = saved.pairs(battle).life, saved.script(battle)
    settings = dict(sorted({**client_table, **saved.run.signature.overrides}.items()))
    for key in (key for key, value in (script.settings | settings).items() if shareable(value) != value):
        raise ParityError(
            f"the setting {key} names a path on this machine, so nobody else could replay the bundle"
        )
    if until == "divergence":
        first = battle.first_divergence or battle.first_difference
        if first is None:
            raise ParityError(
                f"{battle.name} never differs, so there is no divergence to cut at; give --until a tick"
            )
        until = first.tick + PAST_DIVERGENCE
    if until is not None and until < life.truth.ticks[0]:
        raise ParityError(f"the first frame of {battle.name} is on tick {life.truth.ticks[0]}, after the cut")
    truth, engine = (table if until is None else table.until(until) for table in (life.truth, life.engine))
    last = int(truth.ticks[-1])
    shared = _as_shared(script, battle.plays, last)
    shown = {(part.side, part.card) for part in (*truth.entities, *engine.entities)}
    shown |= {(play.side, play.card) for play in shared.plays}
    cards = {card for _, card in shown}
    shared = replace(shared, card_aliases={k: v for k, v in shared.card_aliases.items() if k in cards})
    if shared.tracked is not None:
        shared = replace(
            shared, tracked=[group for group in shared.tracked if (group.side, group.card) in shown]
        )
    plays = [
        replace(row, uncertain=play.uncertain, settled=None)
        for row, play in zip(battle.plays, shared.plays, strict=False)
    ]
    ended = battle.engine_end if battle.engine_end is not None and battle.engine_end <= last else None
    failure = battle.failure if battle.failure and battle.failure.tick <= last else None
    if failure and failure.tick <= truth.ticks[0] and truth is not life.truth:
        raise ParityError(
            f"the engine gave no frame of {battle.name}, so a cut might leave out what makes it fail; export it whole"
        )
    cut = truth is not life.truth or battle.status == "prefix"
    fixture, paired = Fixture(shared, truth), Paired.of(script, truth, engine)
    packed = Packed.of(fixture, battle.card_table or "", fixture.recording_digest())
    result = score(paired, plays, ended, failure=failure and replace(failure, traceback=""))
    finding = Finding(
        harness=harness(),
        engine=replace(saved.run.build, card_table=battle.card_table),
        settings=settings,
        script_digest=script_digest(packed.script),
        truth_digest=truth_digest(truth),
        ending="cut" if cut else "unfinished" if shared.end is None else "finished",
        score=replace(result, episodes=[], engine_rows=rows_digest(paired)),
    )
    return packed, shareable(finding)
