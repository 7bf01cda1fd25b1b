import gzip
import itertools
import json

import pytest

from parity import api
from parity.synthetic import capture_faults, script_generator
from parity.synthetic.recorder import Recipe, legal_script, record
from tests.conftest import ROOT
from tests.execution.test_faults import files


@pytest.mark.parametrize("number", range(3))
def test_an_invented_battle_keeps_to_its_cycle_and_its_elixir(engine, cards, number):
    script = legal_script(engine, cards, Recipe(9, number, 2000))
    for side in (0, 1):
        plays = [play for play in script.plays if play.side == side]
        dealt = ["Mirror" if play.kind == "mirror" else play.card for play in plays if play.kind != "ability"]
        assert 3 <= len(set(dealt)) <= 8
        assert all(card not in dealt[max(k - 4, 0) : k] for k, card in enumerate(dealt))
        spent = itertools.accumulate(script_generator.cost(play, cards) for play in plays)
        assert all(total <= 60_000 + 178 * play.tick for total, play in zip(spent, plays, strict=True))


@pytest.mark.parametrize("form", ["tables", "capture"])
def test_recording_is_seeded_labelled_and_replays_on_its_own_build(parity, here, form):
    for out in ("a", "b"):
        parity("record", "--battles", 2, "--ticks", 400, "--format", form, "-o", out)
    assert files(here / "a") == files(here / "b")
    result = api.run("a")
    battles = result.run.battles
    assert [(b.origin, b.first_difference, b.frames + b.ticks_unplayed) for b in battles] == [
        ("engine", None, 401)
    ] * 2
    assert [b.status for b in battles] == ["whole", "whole"]
    assert "nothing here measures closeness to the game" in result.report.read_text(encoding="utf-8")
    parity("conform", result.run.battles[0].source)
    assert (
        "is another recording"
        in parity("record", "--battles", 1, "--ticks", 500, "--format", form, "-o", "a", status=2).stderr
    )
    assert files(here / "a") == files(here / "b")


def test_frames_are_missed_at_about_the_rate_asked(recorded, here):
    battles = api.run(recorded).run.battles
    assert 0.78 < sum(b.frames for b in battles) / sum(b.until + 1 for b in battles) < 0.86


def test_the_demonstration_corpus_is_exact_on_the_release_that_made_it(here, releases, parity):
    demo = ROOT / "recordings" / "demo"
    assert sum(map(len, files(demo).values())) < 3_000_000
    assert "--engine royalesim==0.1.10" in parity("conform", min(demo.iterdir()), status=2).stderr
    battles = api.run(demo, engine=releases("0.1.10"), jobs=2).run.battles
    assert [(b.origin, b.status, b.first_difference) for b in battles] == [("engine", "whole", None)] * 12


def test_a_capture_is_as_unkind_as_a_real_one(engine, cards, monkeypatch):
    for fault in ("LATE_READ", "NEW_KEY", "LATE_GROUP", "STALE_TAP"):
        monkeypatch.setattr(capture_faults, fault, 0.5)
    script, written = record(engine, cards, Recipe(1, 4, 1200, 0.18, "capture"))
    capture, log = written.values()
    states = [json.loads(line)["state"] for line in gzip.decompress(capture).splitlines()[1:]]
    taps = [json.loads(line) for line in log.splitlines()]
    (side,) = {tap["side"] for tap in taps}
    tapped = [play for play in script.plays if play.side == side and play.kind != "ability"]
    assert max(play.tick - tap["tick"] for play, tap in zip(tapped, taps, strict=True)) > 80

    assert any(play.kind == "ability" for play in script.plays)
    listed = {effect["card_id"] for state in states for effect in state["effects"]}
    shown = {
        card.name for number, (card, _) in cards.by_id.items() if number in listed and card.kind == "spell"
    }
    assert "Tornado" in {play.card for play in script.plays} - shown

    units = [(state["tick"], entity) for state in states for entity in state["entities"]]
    assert len({entity["generation_key"] for _, entity in units}) > len({entity["id"] for _, entity in units})
    assert any(state["elixir_raw"][0] == 60_000 + 178 * (state["tick"] + 1) for state in states[:70])

    def ticks_withheld(play):
        ids = cards.cards[play.card].ids.values()
        seen = min(t for t, e in units if t >= play.tick and e["card_id"] in ids and e["behavior_state"] == 4)
        return sum(play.tick <= state["tick"] < seen for state in states)

    assert any(ticks_withheld(play) > 1 for play in tapped if cards.cards[play.card].kind == "troop")


def test_a_live_capture_holds_no_seed_and_its_plays_may_share_a_tick(engine, cards, monkeypatch):
    monkeypatch.setattr(script_generator, "SHARED_TICK", 1)
    script, written = record(engine, cards, Recipe(3, 0, 900, 0, "capture", live=True))
    assert b"seed" not in gzip.decompress(next(iter(written.values())))
    assert {a.side - b.side for a, b in itertools.pairwise(script.plays) if a.tick == b.tick} >= {0, 1}
    assert min(map(min, script_generator.elixir_levels(script.plays, 900, cards))) >= 0
