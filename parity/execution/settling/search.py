"""Finds the values of the open plays under which the engine agrees with the recording.

A Zap with no stated level is played at its side's usual one. If the units under it then lose other hp than
in the recording, the other levels are tried, and the one under which they agree is taken. Only values that the
fixture lists are tried, and if none agrees the default stays.

Each round plays the whole battle and makes one change, until there is none to make:

1. Of the plays whose own effect differs, the earliest first, one takes the values under which it agrees longest.
2. Failing that, a play from shortly before the first difference takes those under which the board agrees longest.

A play is **listed** as its fixture has it, and **taken** as it is now played.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from parity.engines.played import Played
from parity.execution.settling.effects import EFFECT_TICKS, NEVER, Attempt
from parity.execution.settling.settled import in_order, play_rows
from parity.execution.settling.values import (
    all_are_tried,
    combinations,
    earliest_tick,
    in_doubt,
    left_open,
    levels,
)
from parity.model import game
from parity.model.errors import EngineError
from parity.model.results import PlayRow
from parity.model.script import Play, Script
from parity.model.table import Ints, Table

Player = Callable[[Script, Ints], Played]
Swaps = dict[Play, Play]  # what to play in place of some taken plays

# A Zap cast on 118 or on 119 may leave the same board until the next frame, or a little longer. So other values
# count as better only where they agree for more than this many ticks longer.
PROOF_TICKS = game.MAX_FRAME_GAP + 3
TRIAL_TICKS = 80  # that other values are played for, past the difference that they are to mend
HIDDEN_TICKS = 300  # after a play, in which a recorder that loses units may first show that its tick matters
BOARD_TRIALS = 20  # for each first difference on the board; a wrong engine pays for them all
ROUNDS = 3  # times that a play may be changed, on average
RULED_OUT = -1  # in place of the tick until which some values agree


class _Best(NamedTuple):
    """The best of the values that were tried, and the tick on which they first differ."""

    swaps: Swaps
    differs_on: int


def settle(player: Player, script: Script, truth: Table) -> tuple[Attempt, list[PlayRow]]:
    """The battle as it was last played, and a row for each play that says what was settled."""
    search = _Settling(player, script, truth)
    rounds_left = ROUNDS * len(search.listed)
    while search.listed and not search.attempt.played.failure:
        swaps = rounds_left and (search.better_for_an_effect() or search.better_for_the_board())
        if not swaps:
            return search.attempt, play_rows(search.attempt, search.settled(), search.cleared())
        search.take(swaps)
        rounds_left -= 1
    return search.attempt, play_rows(search.attempt, {}, None)


class _Settling:
    def __init__(self, player: Player, script: Script, truth: Table) -> None:
        self._player, self._truth = player, truth
        self.listed = {play: play for play in script.plays if play.open}  # by the taken play
        self._tried: dict[
            tuple[Play, int], _Best
        ] = {}  # by the taken play, and the tick that was to be mended
        self._play(script)

    def _play(self, script: Script) -> None:
        self.attempt = attempt = Attempt(script, self._truth, self._player(script, self._truth.ticks))
        self._board_differs = attempt.first_difference() if self.listed else NEVER
        self._effect_differs = {
            play: attempt.first_difference(listed) for play, listed in self.listed.items()
        }
        for play in filter(attempt.refuses_cast, self.listed):
            self._effect_differs[play] = min(play.tick, self._effect_differs[play])

    def take(self, swaps: Swaps) -> None:
        changed_from = min(earliest_tick(self.listed[play]) for play in swaps)
        self.listed = {swaps.get(play, play): listed for play, listed in self.listed.items()}
        # Trials that these plays spoilt may now succeed, and those that would swap one of them are out of date.
        self._tried = {
            (play, tick): best
            for (play, tick), best in self._tried.items()
            if tick + TRIAL_TICKS < changed_from and best.swaps.keys() <= self.listed.keys()
        }
        self._play(self._swapped(swaps))

    def _swapped(self, swaps: Swaps) -> Script:
        script = self.attempt.script
        return in_order(script, [swaps.get(play, play) for play in script.plays])

    def _best_of(
        self, options: Iterable[Swaps], frames: Table, differs_on: Callable[[Swaps, Attempt], int]
    ) -> _Best:
        """Plays each on some of the recording's frames. Of those that agree equally long, the first is best."""
        best = _Best({}, RULED_OUT)
        for swaps in options:
            script = self._swapped(swaps)
            try:
                played = self._player(script, frames.ticks)
            except EngineError:  # such as a level that the card does not have
                continue
            tick = RULED_OUT if played.failure else differs_on(swaps, Attempt(script, frames, played))
            if tick > best.differs_on:
                best = _Best(swaps, tick)
            if tick == NEVER:
                break
        return best

    # 1. By a play's own effect.

    def better_for_an_effect(self) -> Swaps | None:
        for play in self._suspects():
            if self._can_be_tried(play):
                best = self._best_for_effect(play)
                if best.differs_on > self._effect_differs[play] + PROOF_TICKS:
                    return best.swaps
        return None

    def _suspects(self) -> list[Play]:
        """Those whose effect differs. A late difference is the play's own only if nothing else differs before it."""
        found = [
            play
            for play, tick in self._effect_differs.items()
            if tick < NEVER and tick <= max(play.tick + EFFECT_TICKS, self._board_differs)
        ]
        return sorted(found, key=lambda play: (self._effect_differs[play], -play.tick))

    def _can_be_tried(self, play: Play) -> bool:
        """No trial can tell casts apart on a board that is already another."""
        listed = self.listed[play]
        return not left_open(listed).casts or earliest_tick(listed) <= self._board_differs

    def _best_for_effect(self, play: Play) -> _Best:
        def differs_on(swaps: Swaps, trial: Attempt) -> int:
            others = (other for other in swaps if other != play)
            if any(
                trial.first_difference(self.listed[other]) < self._effect_differs[other] for other in others
            ):
                return RULED_OUT  # the level does not suit another play of the card
            return RULED_OUT if trial.refuses_cast(swaps[play]) else trial.first_difference(self.listed[play])

        tick = self._effect_differs[play]
        if (play, tick) not in self._tried:
            start = min(earliest_tick(self.listed[one]) for one in (play, *self._sharing_level(play)))
            frames = _between(self._truth, start - game.MAX_FRAME_GAP, tick + TRIAL_TICKS)
            self._tried[play, tick] = self._best_of(self._other_values(play), frames, differs_on)
        return self._tried[play, tick]

    def _other_values(self, play: Play) -> Iterator[Swaps]:
        """A card has one level for a battle, so a level is tried for all of its side's plays of it or for none."""
        listed, sharing = self.listed[play], self._sharing_level(play)
        likeliest = replace(listed, level=play.level)  # another play may have settled the level
        for other in combinations(likeliest, [level for level in levels(listed) if level != play.level]):
            along = sharing if other.level != play.level and other.card == play.card else []
            if other != play and all(other.level in levels(self.listed[one]) for one in along):
                yield {play: other} | {one: replace(one, level=other.level) for one in along}

    def _sharing_level(self, play: Play) -> list[Play]:
        """The other plays whose open level is this one's: those of its card, or its side's other Mirror copies."""

        def deck_card(one: Play) -> tuple[int, str, str]:
            return one.side, one.kind, "" if one.kind == "mirror" else one.card

        with_open_level = [one for one, listed in self.listed.items() if left_open(listed).levels]
        if play not in with_open_level:
            return []
        return [one for one in with_open_level if one != play and deck_card(one) == deck_card(play)]

    # 2. By the whole board.

    def better_for_the_board(self) -> Swaps | None:
        """Where rows are missing, a play's own may fit several ticks, and only a unit that it pushes tells which."""
        tick = self._board_differs
        since = tick - (HIDDEN_TICKS if self.attempt.script.lapse else PROOF_TICKS)
        recent = [play for play, listed in self.listed.items() if since <= earliest_tick(listed) <= tick]
        if not recent:
            return None
        options = (
            {play: other}
            for play in sorted(recent, key=lambda play: -play.tick)
            for other in combinations(replace(self.listed[play], level=play.level), other_levels=())
            if other != play
        )
        frames = self._truth.until(tick + TRIAL_TICKS)
        best = self._best_of(
            itertools.islice(options, BOARD_TRIALS), frames, lambda _, trial: trial.first_difference()
        )
        return best.swaps if best.differs_on > tick + PROOF_TICKS else None

    # What is known in the end.

    def settled(self) -> dict[Play, Play]:
        """The listed play of each taken one whose values are no longer in doubt."""
        unsettled = set(filter(self._stays_in_doubt, self._suspects()))
        return {play: listed for play, listed in self.listed.items() if play not in unsettled}

    def _stays_in_doubt(self, suspect: Play) -> bool:
        """A default is borne out if it agreed for a while, and for longer than any other value."""
        if not self._can_be_tried(suspect):
            return True
        if suspect != self.listed[suspect]:
            return False
        tick = self._effect_differs[suspect]
        return tick <= suspect.tick + PROOF_TICKS or self._best_for_effect(suspect).differs_on >= tick

    def cleared(self) -> Play | None:
        """The one open play whose effect holds the first difference, if all that it may have been was tried.

        Its open values then cannot explain that difference. Two plays are not tried together, so neither is cleared.
        """
        tick = self._board_differs
        holding = [play for play in self.listed if self._effect_differs[play] == tick and in_doubt(play)]
        if len(holding) == 1 and not self.attempt.script.lapse and all_are_tried(holding[0], tick):
            return holding[0]
        return None


def _between(truth: Table, first_tick: int, end_tick: int) -> Table:
    start, end = np.searchsorted(truth.ticks, [first_tick, end_tick])
    part = truth.select((truth.frame >= start) & (truth.frame < end))
    return Table(truth.ticks[start:end], part.entities, part.entity, part.frame - start, part.columns)
