"""Says which scripts the adapter cannot play on a build, and from which tick."""

from collections.abc import Iterator

from . import snapshot as snapshots
from .build import Json, sim
from .deck import EVOLVED, HERO, dealing_deck, entry_for
from .game import PRINCESS, Game
from .match import Match

SILO = "GoblinRocketSilo"


def first_limit(game: Game, request: Json) -> Json:
    """The reply to `limit`. A hopeful request has no battle played where the script alone shows no limit."""
    found = list(_in_set_up(game, request))
    for side in (0, 1):
        plays = [play for play in request["plays"] if play["side"] == side]
        for count, play in enumerate(plays):
            reason = _obstacle(game, plays[:count], play)
            if reason:
                found.append((play["tick"], reason))
                break
    playable = [play for play in request["plays"] if not found or play["tick"] < min(found)[0]]
    if any(play["card"] == SILO for play in playable):
        if request.get("hopeful") and not found:
            return {"stop": None, "unsure": True}
        found += _behind_a_silo(game, {**request, "plays": playable})
    return {"stop": dict(zip(("tick", "reason"), min(found), strict=True)) if found else None}


def _behind_a_silo(game: Game, request: Json) -> Iterator[tuple[int, str]]:
    """No snapshot loads while a Silo builds up. Only playing the battle shows whether a play needs one then."""
    match = Match(game, request)
    match.run_to(request["plays"][-1]["tick"])
    if match.unedited is not None and not snapshots.support().problem:
        yield match.unedited, "the adapter cannot set up this play while a Goblin Rocket Silo builds up"


def _lacking_snapshots(what: str | None) -> str | None:
    """Why the adapter cannot do something that takes an edit, if it cannot."""
    problem = what and snapshots.support().problem
    return problem and f"the adapter cannot {what}: {problem}"


def _in_set_up(game: Game, request: Json) -> Iterator[tuple[int, str]]:
    for level in {*request["tower_levels"], *request["king_levels"]}:
        if not game.tower_hp(level)[0]:
            yield 0, f"the engine has no tower of level {level}"
    troops = sorted(set(request["tower_troops"]) - {PRINCESS})
    edits = {
        f"set up the tower troop {' or '.join(troops)}": troops,
        "set a king's level apart from its towers'": request["king_levels"] != request["tower_levels"],
        "set a tower's full hp": any(tower.get("max_hp") for tower in request["towers"]),
        "follow the random draws of a shuffle": request.get("shuffled"),
    }
    reasons = [reason for what, needed in edits.items() if needed and (reason := _lacking_snapshots(what))]
    yield from ((0, reason) for reason in reasons)
    for troop in [] if reasons else troops:
        if troop not in game.tower_records:
            yield 0, f"the engine has no tower troop {troop}"
    if request["random_from"] is not None:
        what = "follow the client's random stream"
        if not request.get("random_states"):
            yield request["random_from"], f"the adapter cannot {what}: the script does not hold it"
        elif not snapshots.support().random_stream:
            yield request["random_from"], _lacking_snapshots(what) or f"this build cannot {what}"


def _obstacle(game: Game, earlier: list[Json], play: Json) -> str | None:
    """What keeps the adapter from making a play after its side's earlier ones."""
    name = play["card"]
    cards = [other for other in earlier if other["kind"] != "ability"]
    if play["tick"] < 1:
        return "the adapter cannot make a play before the first tick"
    buttons = {p["card"] for p in (*cards, play) if p["form"] == "hero" or game.cards[p["card"]]["champion"]}
    if play["kind"] == "ability":
        played = name in buttons and any(other["card"] == name for other in cards)
        return (
            None if played else f"the adapter has no button for {name}: no hero or champion of it was played"
        )
    if len(buttons) > sim.ABILITY_BUTTONS:
        return "the adapter cannot deal that many heroes and champions"
    if game.cards[name]["variants"]:
        return f"the adapter cannot choose the form of {name}, which follows the player's elixir"
    entry = entry_for(play)
    uncopied = play["kind"] == "mirror" and (not cards or cards[-1]["card"] != name)
    if entry.card not in game.cards or (uncopied and not play.get("accepted")):
        return f"the adapter cannot mirror {name}: it is not its side's last play"
    objection = game.objection(*entry)
    if objection:
        return f"the engine cannot load {entry.card} at level {entry.level} as {play['form']}: {objection}"
    forms = {other.form for other in map(entry_for, (*cards, play)) if other.card == entry.card}
    if HERO in forms and len(forms) > 1:
        return f"the adapter cannot play {entry.card} both as a hero and not"
    return _lacking_snapshots(_edit_needed(game, cards, play))


def _edit_needed(game: Game, earlier: list[Json], play: Json) -> str | None:
    """What a deck alone cannot do for a play."""
    entry = entry_for(play)
    same = [other for other in map(entry_for, (*earlier, play)) if other.card == entry.card]
    forms, period = [other.form for other in same], game.cards[entry.card]["evo_cycle"] + 1
    if play["kind"] == "mirror" and (not earlier or earlier[-1]["card"] != play["card"]):
        return f"mirror {play['card']}, which is not its side's last play"
    if len({other.level for other in same}) > 1:
        return f"play {entry.card} at two levels"
    if EVOLVED in forms and forms != [int(k % period == period - 1) for k in range(len(forms))]:
        return f"play the evolution of {entry.card} out of its cycle"
    heroes = [other["card"] for other in (*earlier, play) if other["form"] == "hero"]
    if len(heroes) > len(set(heroes)) and dealing_deck(game, [*earlier, play]) is None:
        return "deal a hero again so soon"
    return None
