"""Sets and the bar, on hand-made battles of 100 frames."""

import pytest

from parity.model.results import Battle
from parity.scoring.sets import is_at_the_bar, set_names
from tests.small import king, scored, unit


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["recordings/a/one", "recordings/a/deep/two.jsonl", "recordings/three.json"], ["a", "a", "(none)"]),
        (["/data/recordings/a/one", "recordings\\b\\two"], ["a", "b"]),
        (["/home/jo/a/one", "/home/jo/b/two", "/home/jo/three"], ["a", "b", "(none)"]),
        (["/home/jo/one"], ["(none)"]),
    ],
)
def test_a_set_is_a_folder_under_recordings(sources, names):
    assert set_names([Battle(name="b", status="whole", source=source) for source in sources]) == names


@pytest.mark.parametrize(
    ("engine", "at_the_bar"),
    [
        (
            [unit(x=lambda tick: 3500 + 251 * (tick < 5), hp=lambda tick: 1000 + (tick >= 95)), king(hp=1)],
            True,
        ),
        ([unit(x=lambda tick: 3500 + 251 * (tick < 6)), king()], False),
        ([unit(hp=lambda tick: 1000 + (tick < 6)), king()], False),
        ([unit(hp=None), king(hp=None)], False),
        ([king()], False),
    ],
    ids=["just", "place", "hp", "no hp", "no unit"],
)
def test_the_bar_is_95_percent_within_250_and_with_the_exact_hp(engine, at_the_bar):
    assert is_at_the_bar(scored([unit(), king()], engine).counts["tick"]) == at_the_bar
