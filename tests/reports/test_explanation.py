"""The rows that `explain` gives for a mistake, on small saved runs."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from parity import api
from parity.model.errors import ParityError
from parity.model.findings import LocalError, Mistake
from parity.model.script import Script
from parity.model.table import Entity
from parity.reports import replays
from parity.reports.explanation import Focus, explain
from parity.reports.terminal import explanation_text
from parity.scoring.score import Paired
from tests.conftest import ROOT
from tests.reports.test_royaleviser import battle_of, table

KNIGHT, NEAR, FAR, WIZARD = range(4)
SCRIPT = Script(source_format="tables")


def side(end, knight=lambda t: {}, more=()):
    """A Knight walks 60 a tick at a Musketeer. The recording misses tick 14."""
    ticks = [t for t in range(end) if t != 14]
    lives = {
        Entity(0, "Knight"): {t: {"x": 3500, "y": 60 * t, "target": NEAR} | knight(t) for t in ticks},
        Entity(1, "Musketeer", "Close"): {t: {"x": 3500, "y": 5000, "target": -1} for t in ticks},
        Entity(1, "Musketeer", "Far"): {t: {"x": 3500, "y": 9000, "target": -1} for t in ticks},
    }
    return table(ticks, lives | dict(more))


def mistake(tick, on, track, **facts):
    usual = {"end": tick, "card": on, "cause": "walking", "side": 0, "summary": "errs", "evidence": "it errs"}
    return Mistake(tick=tick, on=on, track=track, **usual | facts)


MISTAKES = [
    mistake(5, "Knight", KNIGHT),
    mistake(15, "Knight", KNIGHT, evidence=f"Knight #{KNIGHT} is hit by Musketeer #{FAR}"),
    mistake(16, "Knight", KNIGHT, card="Musketeer", x=3500, y=960),
    mistake(17, "Knight", KNIGHT),
    mistake(18, "Skeletons", None, x=9000, y=100),
    mistake(25, "Wizard", WIZARD, side=1, cause="gap"),
]


@pytest.fixture
def story(monkeypatch):
    """Of a battle that is scored up to tick 19, and corrected up to 29."""
    erring = {5: {"x": 3510}, 15: {"x": 3560, "y": 860}, 16: {"y": 900}, 17: {"target": FAR}}
    wizard = {Entity(1, "Wizard"): {t: {"x": 14500, "y": 20000} for t in range(25, 30)}}
    extra = {Entity(0, "Skeletons", str(x)): {18: {"x": x, "y": 100}} for x in (8000, 9000, 9500)}
    corrected = Paired.of(SCRIPT, side(30, more=wizard), side(30, lambda t: erring.get(t, {}), extra))
    monkeypatch.setattr(replays.rows_file, "decode", lambda data: corrected.life)

    def told(facts=(), **focus):
        facts = {"mistakes": MISTAKES, "local_error": LocalError(), "source": "duel"} | dict(facts)
        run, battle, paired = battle_of(
            side(20), side(20, lambda t: {"x": 3500 + 10 * max(t - 4, 0)}), **facts
        )
        saved = SimpleNamespace(run=run, pairs=lambda b: paired, corrected_rows=lambda b: b"")
        return explain(saved, battle, Path(), Focus(**focus))

    return told


def marked(window):
    return next(row for row in window.rows if row.tick == window.tick)


def move(cells):
    return cells["step"], cells["heading"], cells["target_distance"]


def test_the_engines_step_is_from_the_recorded_row_before_and_for_one_tick(story):
    row = marked(story(mistake=2).windows[0])
    assert (move(row.recorded), move(row.engine)) == ((60, 90, 4100), (50, 53, 4140))
    assert move(marked(story(mistake=3).windows[0]).engine) == (0, None, 4100)
    free = marked(story(tick=10).windows[0])
    assert (free.engine["x"], move(free.engine)[:2]) == (3560, (60.8, 81))


@pytest.mark.parametrize(
    ("number", "parties"),
    [(1, []), (2, [FAR]), (3, [NEAR]), (4, [NEAR, FAR])],
    ids=["alone", "named", "the culprit's nearest", "two targets"],
)
def test_the_other_parties_follow_the_unit(story, number, parties):
    assert [window.track for window in story(mistake=number).windows] == [KNIGHT, *parties]


def test_an_extra_unit_is_told_from_its_like_by_its_point(story):
    row = marked(story(mistake=5).windows[0])
    assert (row.recorded, row.engine["x"]) == (None, 9000)


def test_past_the_end_of_the_score_there_are_rows(story):
    told = story(mistake=6)
    row = marked(told.windows[0])
    assert (row.recorded["x"], row.engine) == (14500, None)
    assert "no fault of the engine" in explanation_text.render(told)
    assert [window.track for window in story(tick=28).windows] == [WIZARD]
    with pytest.raises(ParityError, match="diagnosed up to tick 29"):
        story(tick=30)


def test_where_the_corrected_replay_failed_the_first_mistake_has_the_free_rows(story):
    told = story({"mistakes": MISTAKES[:1], "not_corrected": "it failed"}, mistake=1)
    assert not told.corrected and told.windows[0].rows[-1].engine["x"] == 3560


def test_a_run_that_saved_no_corrected_rows_says_so_and_shows_no_drifted_row():
    run = ROOT / "tests" / "frozen" / "6816a82" / "run"
    first, later = (api.explain("seed61-001", run, mistake=number) for number in (1, 2))
    assert marked(first.windows[0]).differs and "corrected rows" not in explanation_text.render(first)
    assert all(row.recorded and not row.engine for row in later.windows[0].rows)
    said = explanation_text.render(later)
    assert "saved no corrected rows" in said and "absent" not in said
