"""Holds a bundle's members to each other, and its result to a replay.

A bundle may be from another release. It is held to what its script and the engine determine, and its causes and
sentences only to its own other members.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from parity.bundles import result_file, transcript, transcript_blocks
from parity.bundles.result_file import BundleResult
from parity.model.errors import ParityError, RecordingError
from parity.model.recording import Recording
from parity.model.results import PAIRINGS, Counts, Score
from parity.scoring.score import Paired
from parity.storage import parquet, stream
from parity.storage.bundle_file import RESULT, SCRIPT, TRANSCRIPT, TRUTH, Altered, Bundle, script_digest
from parity.storage.own_code import harness_version

# What any release counts alike from the same pairs. The other counts follow rules that a release may refine.
PLAIN_COUNTS = (
    "unit_ticks", "recorded", "both_alive", "engine_only", "alive_mismatch", "missing", "extra", "after_engine_end",
    "exact", "within_250", "within_500", "within_1000", "hp_exact", "target", "target_raw",
    "walk_ticks", "walk_within_250", "walk_within_20",
)  # fmt: skip


@dataclass(frozen=True)
class Contents:
    recording: Recording
    finding: BundleResult
    transcript: str


def contents_of(opened: Bundle) -> Contents:
    """The members, once each is readable and they agree on what they describe."""
    name = SCRIPT
    try:
        pins = [parquet.decode_script(opened.members[SCRIPT])[1]]
        name = TRUTH
        pins.append(parquet.decode_truth(opened.members[TRUTH])[1])
        name = RESULT
        recording, finding = opened.recording(), stream.decode(opened.members[RESULT], BundleResult, RESULT)
    except RecordingError as error:
        raise Altered(name, str(error)) from error
    text = opened.members[TRANSCRIPT].decode(errors="replace")
    for name, found, stated in (
        (SCRIPT, script_digest(opened.members[SCRIPT]), finding.script_digest),
        (TRUTH, result_file.truth_digest(recording.table), finding.truth_digest),
    ):
        if found != stated:
            raise Altered(RESULT if found in text else name, f"{RESULT} does not describe this {name}")
    odd = [
        name
        for name, pin in zip((SCRIPT, TRUTH), pins, strict=True)
        if pin.get("card_table") != finding.engine.card_table
    ]
    if odd or pins[0] != pins[1]:
        raise Altered(
            odd[0] if len(odd) == 1 else RESULT, "the members name different card tables or recordings"
        )
    if edit := transcript_blocks.first_edit(text):
        raise Altered(TRANSCRIPT, f"{edit} does not match its running checksum")
    if finding.transcript:
        if result_file.result_digest(opened.members[RESULT]) not in text:
            raise Altered(RESULT, f"it is not the one that {TRANSCRIPT} tells of")
        if transcript_blocks.checksum(text) != finding.transcript:
            raise Altered(TRANSCRIPT, f"it is not the one that {RESULT} names")
    # The engine and settings are in the transcript too, so a changed one is caught before it is asked for.
    elif transcript_blocks.blocks_of(text)[0][0][2:4] != transcript.replayed_on(finding):
        raise Altered(RESULT, f"it and {TRANSCRIPT} name different engines or settings")
    if (finding.ending == "finished") != (recording.script.end is not None):
        raise Altered(RESULT, "the script does not give its ending")
    return Contents(recording, finding, text)


def _played(result: Score) -> Iterator[tuple[str, Any]]:
    """What the engine did, which no rule of scoring bears on."""
    yield "frames", result.frames
    yield "ending", result.engine_end
    yield (
        "plays",
        [(p.tick, p.side, p.card, p.x, p.y, p.kind, bool(p.refused), p.moved) for p in result.plays],
    )


def _scored(result: Score, names: list[str]) -> Iterator[tuple[str, Any]]:
    def named(counts: Counts) -> list[int | None]:
        return [counts.get(name) for name in names]

    for pairing in PAIRINGS:
        tally = result.counts.get(pairing)
        yield (
            "counts",
            tally and [*map(named, (tally.all, tally.no_towers, tally.certain)), tally.after_refusal],
        )
        yield "counts by card", tally and {card: named(counts) for card, counts in tally.cards.items()}
        yield "timeline", tally and tally.timeline
    yield "first difference", result.first_difference and result.first_difference.tick
    yield "first divergence", result.first_divergence and result.first_divergence.tick


def _first_unlike(stated: Iterator[tuple[str, Any]], replayed: Iterator[tuple[str, Any]]) -> Altered | None:
    for (what, a), (_, b) in zip(stated, replayed, strict=True):
        if a != b:
            return Altered(RESULT, f"the replay does not give its {what}")
    return None


def _first_untrue(contents: Contents) -> Altered | None:
    """The first part of the transcript that the other members do not bear out."""
    recording = contents.recording
    written = transcript.render(recording.script, recording.table, contents.finding)
    blocks = (transcript_blocks.facts_of(text) for text in (contents.transcript, written))
    for index, (stated, expected) in enumerate(zip_longest(*blocks, fillvalue=[])):
        if stated != expected:
            part = transcript_blocks.part_name(index, expected or stated)
            if all(
                line.partition(" ")[2].startswith("ENGINE") for line in set(stated) ^ set(expected) or [""]
            ):
                return Altered(RESULT, f"its findings are not those of {part} in {TRANSCRIPT}")
            return Altered(TRANSCRIPT, f"{part} is not what the script, the truth and the result give")
    return None


def check_replay(contents: Contents, again: Score, paired: Paired) -> bool:
    """Whether this release also counts and tells the battle as the bundle does.

    Where it does not, a bundle from another release still holds if it names the rows that the engine gave.
    """
    finding, stated = contents.finding, contents.finding.score
    if (stated.failure and stated.failure.tick) != (again.failure and again.failure.tick):
        # A crash or a hang may be the machine's doing, so it says nothing against the bundle.
        now = (
            f"fails on tick {again.failure.tick}: {again.failure.reason}"
            if again.failure
            else "does not fail"
        )
        raise ParityError(f"the bundle cannot be verified here, since the engine {now}, unlike in the bundle")
    if altered := _first_unlike(_played(stated), _played(again)):
        raise altered
    if finding.transcript and stated.engine_rows != result_file.rows_digest(paired):
        raise Altered(RESULT, "the replay does not give its engine's rows")
    this_release = finding.harness == harness_version()
    names = list(again.counts["life"].all if this_release else PLAIN_COUNTS)
    altered = _first_unlike(_scored(stated, names), _scored(again, names)) or _first_untrue(contents)
    if altered and (this_release or not finding.transcript):
        raise altered
    return not altered
