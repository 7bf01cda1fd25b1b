"""Looking at one battle loses nothing, and shows its mistakes."""

from parity import api

WRONG = ("--set", "formation.LAYOUT=engine_grid")


def test_the_diagnosed_run_stays_the_latest(real, parity):
    diagnosed = api.diagnose().folder
    parity("view", real, *WRONG)
    parity("explain", "sample", *WRONG)
    assert api.load().folder == diagnosed


def test_a_path_is_shown_with_its_mistakes(real, parity):
    assert "5 mistakes" in parity("explain", real, *WRONG).stdout
    parity("explain", real, *WRONG, "--mistake", 1)
    page, _ = api.view(real, settings={"formation.LAYOUT": "engine_grid"})
    assert api.load(page.parent).run.battles[0].mistakes


def test_a_folder_of_battles_is_answered_with_a_command_that_works(recorded, real, parity):
    api.run(real)
    parity(*parity("view", recorded, status=2).stderr.partition("as in: parity ")[2].split())
