"""Sets apart the sources whose battles have an outcome alone, and so become no fixtures."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from parity.model.errors import RecordingError
from parity.recordings import sources
from parity.recordings.outcome_tables import Frameless
from parity.recordings.sources import Source


@dataclass(frozen=True)
class Chosen:
    """A source's battles that a command is about."""

    source: Source
    battles: Frameless
    places: Sequence[int]
    cards: Collection[str] = ()  # of which a battle must play one, if there are any

    def has(self, name: str) -> bool:
        return name == self.source.name or name.removeprefix(f"{self.source.name}/") in self.battles.names


def set_apart(
    found: Sequence[Source], names: Collection[str], cards: Collection[str]
) -> tuple[list[Source], list[Chosen], dict[Source, str]]:
    """Those with frames; those without, with the battles of any `names`; and why each of the rest cannot be read."""
    framed, chosen, unreadable = [], [], {}
    for source in found:
        if not sources.is_frameless(source):
            framed.append(source)
            continue
        try:
            battles = sources.read_frameless(source)
        except RecordingError as error:
            unreadable[source] = str(error)
            continue
        whole = not names or source.name in names
        places = [
            k
            for k, name in enumerate(battles.names)
            if whole or name in names or f"{source.name}/{name}" in names
        ]
        chosen.append(Chosen(source, battles, places, cards))
    return framed, chosen, unreadable
