"""Records battles by their outcomes alone: one table of plays and one of outcomes, of origin `engine`."""

import dataclasses
import random
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from parity.engines.client import Engine
from parity.execution.jobs.harness import Harness
from parity.execution.jobs.job_engine import RequiredEngine, engine_for
from parity.execution.jobs.pool import Lost
from parity.execution.outcomes import LARGEST_BATCH, play_to_end
from parity.model import game
from parity.model.cards import CardTable
from parity.model.digests import pretty_json
from parity.model.errors import ParityError
from parity.model.outcome import Outcome
from parity.model.script import Play, Script
from parity.model.table import ABSENT
from parity.recordings import tables
from parity.recordings.outcome_tables import HP_COLUMNS
from parity.storage import parquet
from parity.synthetic.recorder import Recipe, invented_script
from parity.synthetic.writers import PLAY_COLUMNS

FORWARD = 4 * game.TILE
OUTCOME_COLUMNS = (
    "crowns_0",
    "crowns_1",
    "end",
    "tick",
    *HP_COLUMNS,
    "seed",
    "tower_level_0",
    "tower_level_1",
)


def _on_open_ground(play: Play) -> Play:
    """Off the back row and the king, where most refusals are. Each puts its deck's cycle out, as no real play does."""
    (king_x, king_y), back = game.TOWER_POINTS[play.side][0], game.HEIGHT * play.side
    on_king = max(abs(play.x - king_x), abs(play.y - king_y)) < 2 * game.TILE
    if play.kind == "ability" or not (on_king or abs(play.y - back) < game.TILE):
        return play
    return replace(play, y=play.y + (-FORWARD if play.side else FORWARD))


def _battle(
    engine: Engine, cards: CardTable, usable: Sequence[str], recipe: Recipe
) -> tuple[Script, Outcome]:
    """What the engine refuses is left out. Without a card the rest are dealt otherwise, so it is then played again."""
    rng = random.Random(f"{recipe.seed}/{recipe.number}/outcome")
    # With one seed for all, each card would meet the same few in every deck, and share their faults.
    script = invented_script(
        engine, cards, usable, dataclasses.replace(recipe, seed=rng.getrandbits(32)), rng
    )
    seed = script.seed % (2**31 - 1) + 1  # it is stored as an int32, and 0 would say that there is none
    script = replace(script, seed=seed, plays=list(map(_on_open_ground, script.plays)))
    while True:
        ending = play_to_end(engine, script, {}, Outcome(tick=recipe.ticks))
        if why := ending.stop or (ending.failure and ending.failure.reason):
            raise ParityError(f"battle {recipe.number + 1} could not be recorded: {why}")
        script = script.until(ending.outcome.end or recipe.ticks)
        refused = [play for play, result in zip(script.plays, ending.plays, strict=False) if result.refused]
        script = replace(script, plays=[play for play in script.plays if play not in refused])
        if all(play.kind == "ability" for play in refused):
            return script, ending.outcome


def _record_batch(job: tuple[RequiredEngine, CardTable, Sequence[Recipe]]) -> list[tuple[Script, Outcome]]:
    required, cards, recipes = job
    engine = engine_for(required)
    usable = [
        name for name in engine.census({}).loadable if name in cards.cards and not cards.cards[name].event
    ]
    return [_battle(engine, cards, usable, recipe) for recipe in recipes]


def _table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> bytes:
    arrays = {}
    for k, name in enumerate(names):
        cells = [row[k] for row in rows]
        if any(isinstance(cell, str) for cell in cells):
            arrays[name] = parquet.text_array(cells, np.arange(len(cells)))
        else:
            arrays[name] = parquet.int_array(
                np.array([ABSENT if cell is None else cell for cell in cells], np.int32)
            )
    return parquet.write(arrays, {})


def record_outcomes(harness: Harness, cards: CardTable, recipes: Sequence[Recipe]) -> dict[str, bytes]:
    """The files of one folder, by their paths."""
    starts = range(0, len(recipes), LARGEST_BATCH)
    jobs = [(k, (harness.required_engine, cards, recipes[k : k + LARGEST_BATCH])) for k in starts]
    done = {}
    for start, batch in harness.progress(
        harness.pool.map(_record_batch, jobs), len(jobs), "Recording outcomes"
    ):
        if isinstance(batch, Lost):
            raise ParityError(f"battle {start + 1} or one after it could not be recorded: {batch.reason}")
        done[start] = batch
    plays, outcomes = [], []
    for recipe, (script, outcome) in zip(recipes, chain(*map(done.__getitem__, starts)), strict=True):
        name = f"outcome-{recipe.name}"
        plays += [(name, *(getattr(play, column) for column in PLAY_COLUMNS)) for play in script.plays]
        ended = (*(outcome.crowns or (None, None)), outcome.end, outcome.tick, *outcome.tower_hp)
        outcomes.append((name, *ended, script.seed, *script.tower_levels))
    folder = f"outcomes-{recipes[0].name.rpartition('-')[0]}"
    made = tables.BattleFile(origin="engine", client=script.client, made_by=script.made_by)
    return {
        f"{folder}/plays.parquet": _table(("battle", *PLAY_COLUMNS), plays),
        f"{folder}/outcomes.parquet": _table(("battle", *OUTCOME_COLUMNS), outcomes),
        f"{folder}/battle.json": pretty_json(made),
    }
