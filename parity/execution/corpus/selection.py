"""The battles that a command is about."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from parity.execution.corpus.frameless import Chosen, set_apart
from parity.execution.corpus.gathering import gather
from parity.execution.corpus.items import Corpus, Item, invalid
from parity.execution.corpus.setup import PlayableRange
from parity.execution.jobs.harness import Harness
from parity.model.errors import ParityError, suggestion
from parity.model.outcome import NEEDS_FRAMES
from parity.model.recording import Provenance
from parity.recordings import sources


@dataclass(frozen=True)
class Selection:
    paths: Sequence[Path]
    battles: Sequence[str] = ()
    cards: Sequence[str] = ()
    diagnosed: bool = False  # with each battle's mistakes
    alone: bool = False  # run to look at one battle, not to measure a corpus
    held: Sequence[str] = ()  # digests of the recordings to score in place of any other of their battles


def select(
    harness: Harness, selection: Selection, hopeful: bool = False, frames_needed: bool = True
) -> Corpus:
    """`hopeful` is as in `items_of`, and is for a corpus that goes to `run` with no caps.

    With `frames_needed`, a recording that has no frames is passed over.
    """
    found, unread = sources.survey(selection.paths)
    harness.expect(len(selection.battles or found))
    harness.setup.check_settings()
    cards = {harness.setup.cards(Provenance()).named(text) for text in selection.cards}
    found, frameless, unreadable = set_apart(found, selection.battles, cards)
    for one in frameless:
        if selection.alone and len(one.places) > 1:
            raise ParityError(
                f"{one.source.name} holds {len(one.places):,} battles; run it, and then name one"
            )
    if frames_needed:
        if frameless and not found:
            raise ParityError(f"{frameless[0].source.name}: {NEEDS_FRAMES}")
        unread, frameless = unread | {one.source.name: NEEDS_FRAMES for one in frameless}, []
    if not (found or frameless or unreadable):
        raise ParityError(_nothing_found(harness, selection, unread))
    # All are gathered, since any may be the other seat of a chosen battle.
    corpus = gather(harness, found, selection.held, hopeful and not harness.options.whole_only)
    corpus.items += [invalid(source.name, source, why) for source, why in unreadable.items()]
    items = _named(corpus, selection.battles, frameless) if selection.battles else corpus.items
    if cards:
        items = [item for item in items if _may_play(item, cards)]
        if not items and not frameless:
            raise ParityError(f"no battle has a play of {' or '.join(sorted(cards))}")
    if harness.options.whole_only:
        items = [_left_out(item) if item.reach.status == "prefix" else item for item in items]
    kept = {item.name for item in items}
    duplicates = {name: same for name, same in sorted(corpus.duplicates.items()) if same in kept}
    return Corpus(items, duplicates, unread, [one for one in frameless if one.places])


def _nothing_found(harness: Harness, selection: Selection, unread: Mapping[str, str]) -> str:
    where = ", ".join(harness.workspace.shown(path) for path in selection.paths)
    if unread:
        passed = "; ".join(f"{name}: {why}" for name, why in list(unread.items())[:3])
        where += f" (not read: {passed})"
    return f"no recording in {where}; `parity fetch` downloads the public one"


def _named(corpus: Corpus, names: Sequence[str], frameless: Sequence[Chosen]) -> list[Item]:
    """A name is a battle's, a copy's of it, or its file's."""
    wanted = [corpus.duplicates.get(name, name) for name in names]
    known = [name for item in corpus.items for name in (item.name, item.source.name)]
    for name in wanted:
        if name not in known and not any(one.has(name) for one in frameless):
            raise ParityError(
                f"no battle is named {name!r}{suggestion(name, sorted({*known, *corpus.duplicates}))}"
            )
    return [item for item in corpus.items if item.name in wanted or item.source.name in wanted]


def _may_play(item: Item, cards: Collection[str]) -> bool:
    """An unreadable recording may hold any card, so it stays in view."""
    return not item.pin or any(play.card in cards for play in item.pin.script.plays)


def _left_out(item: Item) -> Item:
    reason = f"only a prefix can be played, and prefixes are left out: {item.reach.reason}"
    return replace(item, reach=PlayableRange("unplayed", None, reason, "option", item.reach.card))
