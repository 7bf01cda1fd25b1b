"""Plays a battle to record on royalesim as two people would: from their hands, with the game's own elixir."""

import json

import royalesim

from parity.engines.royalesim.worker.adapter import ECONOMY, _overrides
from parity.engines.royalesim.worker.build import SUBTILES, TOWER_ORDER
from parity.engines.royalesim.worker.deck import FORMS


def game_under(value=None):
    key, _, text = (value or "").partition("=")
    overrides = {
        k: v for k, v in _overrides({key: json.loads(text)} if value else {}).items() if k not in ECONOMY
    }
    return royalesim.Battle(None, TOWER_ORDER, calibration_overrides=overrides, level=11)


def board(game, battle, tick):
    """The side, point and hp of all that stands on a tick. `battle` is as `--json` gives it."""
    ids = {row[0]: k for k, row in enumerate(json.loads(game.catalogue_json()))}
    decks = [[ids[card] for card, _ in deck] for deck in battle["decks"]]
    assert [len(set(deck)) for deck in decks] == [8, 8]
    forms = [[FORMS[form] for _, form in deck] for deck in battle["decks"]]
    game.reset(1, decks, 0, 0, None, None, [], forms=forms)
    now = 0
    for play in (play for play in battle["plays"] if play["tick"] <= tick):
        game.step([], play["tick"] - 1 - now)
        now = play["tick"] - 1
        player = json.loads(game.state_json())["players"][play["side"]]
        if play["kind"] == "ability":
            slot = 4 + [row[3] for row in player["abilities"]].index(ids[play["card"]])
        else:
            slot = player["hand"].index(ids["Mirror" if play["kind"] == "mirror" else play["card"]])
        refusal = game.step([(play["side"], slot, play["x"] * SUBTILES, play["y"] * SUBTILES)], 0)[0][1]
        assert not refusal, (play, royalesim.DEPLOY_REASONS[refusal])
    game.step([], tick - now)
    rows = (
        dict(zip(royalesim.ENTITY_FIELDS, row, strict=False))
        for row in json.loads(game.state_json())["entities"]
    )
    return {(row["team"], row["x"] // SUBTILES, row["y"] // SUBTILES, row["hp"]) for row in rows}


def row_of(look, which):
    seen = look[which]
    return seen and (look["side"], seen["x"], seen["y"], seen["hp"])
