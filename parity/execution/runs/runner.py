"""Plays and scores a corpus into a saved run."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from parity.diagnosis.faults.ranking import faults_of
from parity.engines.played import breakdown
from parity.execution import outcomes
from parity.execution.corpus.census import take_census
from parity.execution.corpus.items import Corpus, Item, describe, made_sure, packed, pending_job
from parity.execution.corpus.selection import Selection
from parity.execution.corpus.setup import PlayableRange, Setup
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job import Failure, JobResult
from parity.execution.runs import fitted, saved
from parity.execution.runs.conditions import with_conditions
from parity.execution.runs.diagnosing import diagnose_run
from parity.execution.runs.saved import SavedRun
from parity.model.digests import digest, digest_of
from parity.model.recording import Provenance
from parity.model.results import Battle, OutcomeBattle, Run, Score, Signature, share_counts
from parity.model.script import Origin
from parity.scoring.measurements import PooledSamples
from parity.storage.files import safe_name
from parity.storage.own_code import harness_version

ALONE = "one battle alone"  # among a run's filters


def _capped(item: Item, caps: Mapping[str, int]) -> Item:
    if item.pin is None or item.reach.until is None:
        return item
    cap = caps.get(item.pin.recording_digest, item.reach.until)
    if not item.pin.first_tick <= cap < item.reach.until:
        return item
    reason = f"scored up to the baseline's tick; the engine now plays it to tick {item.reach.until}"
    return replace(item, reach=PlayableRange("prefix", cap, reason, "option"))


def signature(harness: Harness, corpus: Corpus, by_outcome: Sequence[OutcomeBattle] = ()) -> Signature:
    options, identity = harness.options, harness.engine.identity
    tables = {item.pin.card_table for item in corpus.items if item.pin}
    tables |= {battle.card_table for battle in by_outcome if battle.card_table}
    digests = sorted(battle.recording_digest for battle in by_outcome if battle.recording_digest)
    return Signature(
        harness=harness_version(),
        engine=str(identity),
        engine_build=harness.engine.fingerprint or "not stated",
        card_table="+".join(sorted(tables)) or harness.setup.cards(Provenance()).hash,
        overrides=options.settings,
        corpus=digest_of(corpus.digest(), digests) if digests else corpus.digest(),
        mode=f"{options.pairing}, whole only" if options.whole_only else options.pairing,
        fitted=fitted.among(options.settings, harness.workspace, options.fitted.keys),
    )


def run(
    harness: Harness,
    selection: Selection,
    corpus: Corpus,
    out: Path | None = None,
    name: str | None = None,
    caps: Mapping[str, int] | None = None,
) -> SavedRun:
    """`caps` gives, by a recording's digest, a tick past which it is not to be scored."""
    if out is not None:
        saved.check_destination(out)
        return saved.save(out, _measure(harness, selection, corpus, out, name, caps or {}))
    # A folder is named by all that it holds, so a repeat costs no disk and another result replaces none.
    with tempfile.TemporaryDirectory(prefix=".", dir=harness.workspace.reports) as scratch:
        result = _measure(harness, selection, corpus, Path(scratch), name, caps or {})
        content = digest_of(structs.replace(result, battles=[]), list(map(digest_of, result.battles)))
        out = harness.workspace.reports / f"{safe_name(name or 'run')}-{content[:8]}"
        for path in list(Path(scratch).glob("*/*/*")):
            target = out / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    return saved.save(out, result)


def _measure(
    harness: Harness,
    selection: Selection,
    corpus: Corpus,
    out: Path,
    name: str | None,
    caps: Mapping[str, int],
) -> Run:
    """Saves each battle's files in `out` as it is scored."""
    setup, options = harness.setup, harness.options
    items = [_capped(item, caps) for item in corpus.items]
    filters = {
        "battle": list(selection.battles),
        "card": list(selection.cards),
        "whole_only": options.whole_only,
        ALONE: selection.alone,
        "a baseline's ticks": items != corpus.items,
    }
    battles = [_unplayed(setup, item) for item in items]
    pooled = defaultdict[Origin, PooledSamples](PooledSamples)
    for k, result in _played(harness, items, battles):
        if isinstance(result, Failure):
            failed = replace(items[k], reach=PlayableRange("unplayed", None, result.reason, "harness"))
            battles[k] = describe(setup, failed)
            battles[k].failure = breakdown(0, result.reason, result.traceback)
            continue
        script = packed(setup, items[k]).script
        folder = f"{safe_name(items[k].name)}-{digest(script, result.pairs)[:8]}"
        saved.save_battle(out, folder, script, result.pairs)
        battles[k] = _with_score(battles[k], result.score, folder)
        if result.samples:
            pooled[battles[k].origin].add(battles[k].name, *result.samples)
    if selection.diagnosed:
        diagnose_run(harness, battles, items, out)
    measurements, faults = faults_of(battles, pooled)
    faults = with_conditions(harness.cache, out, battles, faults)
    listing = outcomes.Listing(harness, corpus.frameless, [battle.name for battle in battles])
    by_outcome = listing.play()
    return Run(
        name=name,
        signature=signature(harness, corpus, by_outcome),
        pairing=options.pairing,
        engine_spec=options.engine,
        build=harness.engine.portable(setup.cards(Provenance()).hash),
        filters={key: value for key, value in filters.items() if value},
        census=take_census(setup, corpus, by_outcome),
        duplicates=corpus.duplicates | listing.duplicates,
        unread=corpus.unread,
        battles=battles,
        measurements=measurements,
        faults=faults,
        diagnosed=selection.diagnosed,
        outcomes=outcomes.totals(setup, by_outcome),
        outcome_battles=by_outcome,
    )


def _unplayed(setup: Setup, item: Item) -> Battle:
    battle = describe(setup, item)
    if battle.limit == "engine":  # it failed when asked how far it can play
        battle.failure = breakdown(0, battle.reason or "", "")
    return battle


def _played(
    harness: Harness, items: list[Item], battles: list[Battle]
) -> Iterator[tuple[int, JobResult | Failure]]:
    """A battle whose range was unsure, and proves shorter, is put right in both lists and played again.

    The attempt that is dropped does not count among the results from the cache.
    """
    setup = harness.setup
    # The longest first, so that none of them is left to end alone.
    due = sorted(range(len(items)), key=lambda k: -battles[k].unit_ticks_unplayed)
    while orders := [(k, pending_job(setup, items[k])) for k in due if items[k].reach.until is not None]:
        due, counted = [], harness.from_cache
        for k, result in harness.play(orders, detailed=True, label="Playing battles"):
            item = items[k] if _as_given(result) else made_sure(setup, items[k])
            if item.reach.status == items[k].reach.status:
                counted = harness.from_cache
                yield k, result
            else:
                items[k], battles[k], harness.from_cache = item, _unplayed(setup, item), counted
                due.append(k)


def _as_given(result: JobResult | Failure) -> bool:
    """Whether the engine took every play where it was given, for as long as its battle lasted."""
    if isinstance(result, Failure) or result.score.failure:
        return False
    end = result.score.engine_end
    return not any(p.refused or p.moved for p in result.score.plays if end is None or p.tick <= end)


def _with_score(battle: Battle, score: Score, folder: str) -> Battle:
    """The plays past a prefix's end stay listed."""
    share_counts(score)
    plays = score.plays + battle.plays[len(score.plays) :]
    left = battle.unit_ticks_unplayed - score.counts["life"].no_towers["recorded"]
    return structs.replace(
        battle, **{**structs.asdict(score), "plays": plays}, unit_ticks_unplayed=left, folder=folder
    )
