"""What `parity scenes --untested` prints, and keeps as a file."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from parity.model import game
from parity.model.errors import one_line
from parity.model.wording import count_of
from parity.reports.terminal.shrunk import plays_table
from parity.scenes.looks import Look, Sighting
from parity.scenes.standard import subject
from parity.scenes.untested import Question, ToRecord, Untested
from parity.synthetic.script_generator import HAND

SHOWN = 2  # battles, in the terminal
WIDTH = 110


def _seen(sighting: Sighting | None, look: Look) -> str:
    """With only what tells it from the other."""
    if sighting is None:
        return "not there"
    text, own, other = f"at {sighting.x}, {sighting.y}", look.own, look.other
    if not own or not other or own.hp != other.hp:
        return f"{text} with {sighting.hp} hp"
    if (own.x, own.y) != (other.x, other.y):
        return text
    if own.path_n != other.path_n:
        return f"{text} with {count_of(sighting.path_n, 'node')} left"
    return f"{text} with its target on {sighting.target}" if sighting.target else f"{text} with no target"


def _what_to_look_at(question: Question) -> Iterator[str]:
    if look := question.look:
        where = f"On tick {look.tick}, side {look.side}'s {one_line(look.unit)} is"
        own, other = _seen(look.own, look), _seen(look.other, look)
        if question.own is None:
            yield f"{question.name}: {where} {own}; without it, {other}."
            return
        key, _, value = question.name.partition("=")
        timing = ", and needs exact timing" if question.needs_timing else ""
        yield f"{key} ({question.status}{timing}). {where}"
        yield f"    {own} under {one_line(question.own, 60)}"
        yield f"    {other} under {one_line(value, 60)}"


def _battle(number: int, battle: ToRecord, questions: Sequence[Question]) -> str:
    settled = [question for question in questions if question.battle == number]
    lines = [f"Battle {number}, to {game.clock(battle.ticks)}, settles {len(settled)}."]
    for side, deck in enumerate(battle.decks):
        names = [subject(*role) for role in deck]
        troop = battle.tower_troops[side]
        towers = "" if troop == game.PRINCESS else f" Its towers have the {troop}."
        lines.append(f"Side {side} holds {', '.join(names[:HAND])}; then {', '.join(names[HAND:])}.{towers}")
    if battle.plays and battle.plays[0]["tick"] != battle.start:
        lines.append(f"The plays before tick {battle.start} only cycle the decks.")
    looks = "\n".join(line for question in settled for line in _what_to_look_at(question))
    return "\n\n".join(filter(None, ["\n".join(lines), plays_table(battle.plays), looks]))


def _values(questions: Sequence[Question]) -> str:
    rows = [[one_line(q.name, 90), q.status, q.battle or q.reason] for q in questions]
    return (
        tabulate(rows, ["untested value", "the engine's own is", "battle"], disable_numparse=True)
        if rows
        else ""
    )


def render(found: Untested, whole: bool) -> str:
    """Unless `whole`, with only the guesses and the first battles."""
    questions = [*found.values, *found.cards]
    guesses = [question for question in found.values if question.is_guess]
    settled = sorted(question.battle for question in questions if question.battle)
    summary = (
        f"After {count_of(found.real_battles, 'real battle')}, {count_of(len(found.cards), 'card')} (with forms, "
        f"abilities and tower troops) and {count_of(len(found.values), 'value')} of {one_line(found.engine)} "
        f"are untested. For {len(guesses):,} of those values, its own is a guess."
    )
    if others := ", ".join(f"{count:,} {kind}" for kind, count in found.passed_over.items()):
        summary += f" Other battles test nothing here: {others}."
    if settled:
        summary += (
            f" {count_of(len(found.battles), 'battle')} would settle {len(settled):,} of the {len(questions):,}, "
            f"and the first {settled[len(settled) // 2]:,} over half of those."
        )
    reasons = Counter(question.reason.partition(":")[0] for question in questions if question.reason)
    cards = ", ".join(f"{q.name} ({q.battle or q.reason})" for q in found.cards if whole)
    battles = found.battles if whole else found.battles[:SHOWN]
    parts = [
        textwrap.fill(summary, WIDTH),
        "\n".join(f"{count:6,} with no battle: {reason}" for reason, count in reasons.most_common()),
        _values(found.values if whole else guesses),
        cards and textwrap.fill(f"Untested cards, each with its battle: {cards}.", WIDTH),
        *(_battle(number, battle, questions) for number, battle in enumerate(battles, 1)),
        "" if whole else f"Every card, value and battle: {found.file}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
