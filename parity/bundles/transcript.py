"""A battle as plain text for people, in blocks that each end with a running checksum.

The checksum shows alteration, not authorship: anyone can work it out again.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from parity.bundles.result_file import BundleResult, result_digest
from parity.execution.options import assignment
from parity.hits.deaths import deaths_of, frames_gone
from parity.model import game
from parity.model.digests import compact_json
from parity.model.errors import ParityError, one_line
from parity.model.script import Play, Script
from parity.model.table import ABSENT, Entity, Table
from parity.model.wording import ASSUMED, count_of, population_name
from parity.scoring.columns import WITHIN_250, percent
from parity.storage.formats import check_format

FORMAT = "parity-transcript-1"
SIDES = ("Blue", "Red")
CHECK = "  check "
CLOSING = "End"
PLAY_TICKS = 20  # after a play, in which its own units appear
RESULT_DIGEST = re.compile(r"^Result [0-9a-f]+, ")
DEATH = re.compile(
    r"(?P<clock>[\d:.]+) (?:(?P<count>\d{1,6}) x )?(?P<event>(?:Blue|Red) .+? (?:dies|falls))\b[^;]*(?P<crowns>;.*)?"
)


def _tile(x: int, y: int) -> str:
    return f"({x / game.TILE:.1f}, {y / game.TILE:.1f})"


def _name(entity: Entity, x: int) -> str:
    side = SIDES[entity.side]
    if not entity.is_tower:
        return f"{side} {one_line(entity.label, 60)}"
    return (
        f"{side} king tower"
        if entity.card == game.KING
        else f"{side} {'left' if x < game.WIDTH // 2 else 'right'} tower"
    )


def _events(script: Script, truth: Table, finding: BundleResult) -> list[tuple[int, str]]:
    """Spawns, deaths, crowns and the engine's parting, in order."""
    names = [_name(e, x) for e, x in zip(truth.entities, truth["x"][truth.bounds[:-1]].tolist(), strict=True)]
    found: Counter[tuple[int, int, str]] = Counter()
    for k, (entity, born) in enumerate(zip(truth.entities, truth.seen_ticks[0].tolist(), strict=True)):
        played = any(
            (p.side, p.card) == (entity.side, entity.card) and 0 <= born - p.tick < PLAY_TICKS - 1
            for p in script.plays
        )
        if truth.possible_ticks[0][k] > truth.ticks[0] and not played:
            found[born, 0, f"{names[k]} appears"] += 1
    crowns = [0, 0]
    for death in deaths_of(truth, script.plays, script.arms):
        entity, line = death.victim, f"{names[death.entity]} {death.verb}, {death.how(names.__getitem__)}"
        if entity.is_tower:
            crowns[1 - entity.side] = 3 if entity.card == game.KING else min(crowns[1 - entity.side] + 1, 3)
            line += f"; crowns Blue {crowns[0]}, Red {crowns[1]}"
        found[death.tick, 1, line] += 1
    events = [
        (tick, f"{count} x {line}" if count > 1 else line) for (tick, _, line), count in sorted(found.items())
    ]
    if first_difference := finding.score.first_difference:
        d = first_difference
        events.append(
            (
                d.tick,
                f"ENGINE first differs: {SIDES[d.side]} {d.unit}, {d.column}: {d.detail}. Cause: {d.cause}",
            )
        )
    if far := finding.score.first_divergence:
        events.append(
            (far.tick, f"ENGINE diverges: {SIDES[far.side]} {far.unit}. Cause: {far.cause}. {far.evidence}")
        )
    if failure := finding.score.failure:
        events.append((failure.tick, f"ENGINE fails, and gives no more frames: {failure.reason}"))
    return sorted(events, key=lambda event: event[0])


def _tower_damage(truth: Table, first_tick: int, next_tick: int) -> Iterator[str]:
    frames = np.maximum(np.searchsorted(truth.ticks, [first_tick, next_tick]) - 1, 0)
    for k in np.flatnonzero(truth.is_tower).tolist():
        rows = truth.rows_of(k)
        # Its hp as last seen, since a frame that misses its row does not show it fallen.
        seen = np.append(0, truth["hp"][rows])[np.searchsorted(truth.frame[rows], frames, side="right")]
        before, after = np.where(frames < frames_gone(truth)[k], seen, 0).tolist()
        if ABSENT < after < before:
            name = _name(truth.entities[k], int(truth["x"][truth.bounds[k]]))
            yield f"  {name} takes {before - after} damage, to {after}"


def _play_line(number: int, play: Play) -> str:
    card = one_line(play.card, 60)
    form = {"base": "", "ev1": "evolved ", "hero": "hero "}[play.form]
    if play.kind == "ability":
        action = f"uses the ability of {card}"
    else:
        action = (
            f"{'mirrors' if play.kind == 'mirror' else 'plays'} {form}{card}, "
            f"level {play.level}, on tile {_tile(play.x, play.y)}"
        )
    return f"Play {number} at {game.clock(play.tick)} (tick {play.tick}): {SIDES[play.side]} {action}"


def replayed_on(finding: BundleResult) -> list[str]:
    settings = ", ".join(assignment(*item) for item in finding.settings.items()) or "the defaults"
    return [
        one_line(f"Replayed on: {finding.engine}, by replay-parity {finding.harness}"),
        one_line(f"Settings{', some of them fitted' * bool(finding.fitted)}: {settings}", 100_000),
    ]


def _opening(script: Script, truth: Table, finding: BundleResult) -> Iterator[str]:
    yield FORMAT
    yield one_line(f"Recording: {population_name(script.origin, script.client)}")
    yield from replayed_on(finding)
    yield f"Script {finding.script_digest}, truth {finding.truth_digest}, seed {script.seed}"
    if rows := finding.score.engine_rows:
        yield f"Result {result_digest(compact_json(finding))}, engine's rows {rows}"
    yield "Arena: 18 by 32 tiles, from Blue's back left corner; Blue defends low y. A tick is 50 ms."
    for side, name in enumerate(SIDES):
        deck = dict.fromkeys(one_line(play.card, 60) for play in script.plays if play.side == side)
        yield f"{name} cards shown: {', '.join(deck) or 'none'}"
        hurt = [
            f"{_tile(t.x, t.y)} starts {f'with {t.hp} hp' if t.hp else 'fallen'}"
            for t in script.towers
            if t.side == side
        ]
        places = ", ".join(_tile(*point) for point in game.TOWER_POINTS[side])
        yield f"{name} towers: level {script.tower_levels[side]}, at {places}" + "".join(
            f"; {part}" for part in hurt
        )
    yield f"Frames: {len(truth.ticks):,}, from {game.clock(int(truth.ticks[0]))} to {game.clock(int(truth.ticks[-1]))}"


def _closing(script: Script, truth: Table, finding: BundleResult) -> Iterator[str]:
    last = int(truth.ticks[-1])
    how = {
        "finished": "the battle ended here",
        "unfinished": "the battle is unfinished; the recording stops here",
        "cut": "the battle was cut here, and nothing later is included",
    }
    yield f"{CLOSING} at {game.clock(last)} (tick {last}): {how[finding.ending]}"
    standing: dict[int, list[str]] = defaultdict(list)
    for row in (truth.bounds[1:] - 1)[truth.is_tower & (frames_gone(truth) == len(truth.ticks))].tolist():
        entity, hp = truth.entities[truth.entity[row]], int(truth["hp"][row])
        standing[entity.side].append(
            _name(entity, int(truth["x"][row])).split(" ", 1)[1] + f" {hp}" * (hp != ABSENT)
        )
    if script.tracked is None and not script.untracked_towers:
        crowns = [
            3 - len(standing[1 - s]) if any("king" in name for name in standing[1 - s]) else 3 for s in (0, 1)
        ]
        winner = (
            "; no side leads on crowns"
            if crowns[0] == crowns[1]
            else f"; {SIDES[crowns[1] > crowns[0]]} wins"
        )
        yield f"  Crowns: Blue {crowns[0]}, Red {crowns[1]}" + winner * (finding.ending == "finished")
    yield from (
        f"  {SIDES[side]} has left: {', '.join(towers)}"
        for side, towers in sorted(standing.items())
        if towers
    )
    for pairing, tally in sorted(finding.score.counts.items(), reverse=True):
        counts = tally.no_towers
        shares = (
            f"{percent(counts['exact'], counts['unit_ticks'])} exact, "
            f"{WITHIN_250.show(counts)} within a quarter tile"
        )
        yield f"  Engine, {pairing} pairing: {count_of(counts['unit_ticks'], 'unit-tick')} without towers, {shares}"
    yield f"  The engine {'differs from' if finding.score.first_difference else 'matches'} the recording."


def _sealed(previous: str, lines: list[str]) -> str:
    """Indentation and trailing blanks do not count, since chats and editors change them."""
    return hashlib.sha256(
        "\n".join([previous, *(" ".join(line.split()) for line in lines)]).encode()
    ).hexdigest()[:12]


def render(script: Script, truth: Table, finding: BundleResult) -> str:
    events = _events(script, truth, finding)
    starts = [0, *(play.tick for play in script.plays), int(truth.ticks[-1]) + 1]
    heads = [list(_opening(script, truth, finding))]
    for number, (play, row) in enumerate(zip(script.plays, finding.score.plays, strict=False), 1):
        remarks = [
            row.uncertain and "The recording does not pin this play.",
            row.refused and f"ENGINE refuses it: {row.refused}",
            row.moved and f"ENGINE moves it to tile {_tile(*row.moved)}",
            row.would_refuse and f"ENGINE lays it there, but would refuse it: {row.would_refuse}",
            row.would_move and f"ENGINE lays it there, but would move it to tile {_tile(*row.would_move)}",
        ]
        heads.append([_play_line(number, play), *(f"  {one_line(remark)}" for remark in remarks if remark)])
    blocks = [
        [
            *head,
            *(f"  {game.clock(tick)} {one_line(line)}" for tick, line in events if start <= tick < end),
            *_tower_damage(truth, start, end),
        ]
        for head, start, end in zip(heads, starts, starts[1:], strict=False)
    ]
    text, running = [], ""
    for block in (*blocks, list(_closing(script, truth, finding))):
        running = _sealed(running, block)
        text.append("\n".join([*block, CHECK + running]))
    return "\n\n".join(text) + "\n"


def blocks_of(text: str) -> list[tuple[list[str], str | None]]:
    """Each block's lines, and the checksum that it states."""
    blocks: list[tuple[list[str], str | None]] = []
    lines: list[str] = []
    for line in filter(str.strip, text.splitlines()):
        if stated := re.fullmatch(r"\s*check\s+(\S+)\s*", line):
            blocks.append((lines, stated[1]))
            lines = []
        else:
            lines.append(line.strip())
    return [*blocks, (lines, None)] if lines else blocks


def checksum(text: str) -> str:
    """The last running checksum, which vouches for all before it."""
    return blocks_of(text)[-1][1] or ""


def facts_of(text: str) -> list[list[str]]:
    """Each block's first line, then its others sorted, each with how often it happens and no word of who dealt it.

    Who dealt a death is inferred, as an unstated client is, and another release may infer either otherwise.
    The result's digest is of the fields that its own release stored, so it is held to those bytes instead.
    """
    blocks = []
    for lines, _ in blocks_of(text):
        facts: Counter[str] = Counter()
        for line in lines[1:]:
            line = RESULT_DIGEST.sub("", line.partition(ASSUMED)[0])
            death = DEATH.fullmatch(line)
            fact = f"{death['clock']} {death['event']}{death['crowns'] or ''}" if death else line
            facts[fact] += int(death["count"] or 1) if death else 1
        blocks.append([*lines[:1], *sorted(f"{fact} ({count})" for fact, count in facts.items())])
    return blocks


def part_name(index: int, lines: list[str]) -> str:
    closing = bool(lines) and lines[0].startswith(CLOSING)
    return "the ending" if closing else f"play {index}" if index else "the opening"


def check_is_transcript(text: str) -> None:
    first_line = text.lstrip().partition("\n")[0].strip()
    if not first_line.startswith("parity-transcript-"):
        raise ParityError(f"the file is neither a bundle nor a whole transcript, which begins with {FORMAT}")
    check_format(first_line, FORMAT, "the transcript")


def first_edit(text: str) -> str | None:
    """The first part of a transcript that its running checksum does not vouch for."""
    blocks = blocks_of(text) or [([], None)]
    running = ""
    for index, (lines, stated) in enumerate(blocks):
        running = _sealed(running, lines)
        if running != stated:
            return part_name(index, lines)
    return (
        None if part_name(len(blocks) - 1, blocks[-1][0]) == "the ending" else "the ending, which is missing"
    )
