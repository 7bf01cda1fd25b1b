"""The page, driven in Chromium as a reader would drive it."""

import io
import json
import random
import re
import shutil

import matplotlib.image
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from parity.model import game
from parity.model.findings import UNKNOWN, Mistake
from parity.model.results import Breakdown
from parity.model.script import Script
from parity.model.table import ABSENT, Entity, Table
from parity.reports.replays import Replay
from parity.reports.viewer import page as viewer
from parity.scoring.score import Paired
from tests.conftest import unavailable
from tests.reports.test_royaleviser import GIANT, KNIGHT, battle_of, duel, table

NO_SCRIPT = Script(source_format="tables")
FLAGS = ["--disable-gpu", "--disable-quic"]
# Reads x, y and hp in the chosen unit's two rows on each frame, stepping by keyboard.
EVERY_FRAME = """(frames) => Array.from({length: frames}, () => {
  const rows = [...document.querySelectorAll("#rows tr")].slice(1);
  const read = rows.map((row) => [...row.querySelectorAll("td")].map((td) => td.textContent));
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight", bubbles: true}));
  return read.map((cells) => cells.filter((_, k) => [0, 1, 4].includes(k)));
})"""
IN_VIEW = """[
  ...["board", "closeup"].map((id) => document.getElementById(id).outerHTML),
  [...document.querySelectorAll("[aria-pressed=true], [aria-current]")].map((button) => button.textContent),
  document.querySelector("main").innerText.replace("Copied", "Copy link"),
]"""
# The parts that are not wholly on the screen, uncovered.
OUT_OF_SIGHT = """(selectors) => selectors.filter((selector) => {
  const part = document.querySelector(selector), { left, top, right, bottom } = part.getBoundingClientRect();
  return ![[left + 5, top + 5], [right - 5, bottom - 5]].every((at) => part.contains(document.elementFromPoint(...at)));
})"""
# Each id on the whole board, and whether all of it can be read: on its side's colour, and under no other id or body.
IDS = """[...document.querySelectorAll("#board .tag.recorded")].filter((tag) => tag.lastChild).map((tag) => {
  const { left, right, top, bottom } = tag.lastChild.getBoundingClientRect();
  const body = document.querySelector(`#board .body[data-track="${tag.dataset.track}"]`);
  const cover = (x) => document.elementsFromPoint(x, (top + bottom) / 2)
    .find((node) => node.matches(".body, .tag text"));
  const uncovered = [left + 2, (left + right) / 2, right - 2].every((x) => cover(x) === tag.lastChild);
  return [tag.lastChild.textContent, uncovered && getComputedStyle(tag).stroke === getComputedStyle(body).fill];
})"""


@pytest.fixture(scope="module")
def context():
    path = shutil.which("chromium")
    if path is None:
        unavailable("there is no chromium on PATH to drive the viewer in")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser.new_context(
            viewport={"width": 1280, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
        )
        browser.close()


@pytest.fixture(scope="module")
def tab(context):
    return context.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page. Any test fails if its page logs an error or asks for anything but itself."""
    complaints, pages = [], []
    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error),
        "request": lambda request: request.url.split("#")[0] in pages or complaints.append(request.url),
    }

    def opened(text, fragment=""):
        path = tmp_path / f"{len(pages)}.html"
        path.write_text(text, encoding="utf-8")
        pages.append(path.as_uri())
        tab.goto(path.as_uri() + fragment)
        tab.wait_for_selector("main:not([aria-busy])")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield opened
    tab.mouse.move(0, 0)
    tab.set_viewport_size({"width": 1280, "height": 900})
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert complaints == []


@pytest.fixture(scope="module")
def plain():
    return html_of(duel())


def html_of(made, corrected=None):
    run, battle, paired = made
    corrected = corrected and Replay(battle, corrected, int(corrected.truth.ticks[-1]), corrected=True)
    return viewer.render(run, Replay.free(battle, paired.life), corrected, NO_SCRIPT)


def mistake(tick, **facts):
    usual = {"end": tick, "card": "Knight", "on": "Knight", "cause": "walking", "side": 0, "track": KNIGHT}
    usual |= {"x": 3500, "y": 11000, "summary": "steps too far", "evidence": "it moves 112, not 50"}
    return Mistake(tick=tick, **usual | facts)


MISTAKES = [
    mistake(120, end=125, consequences=2),
    mistake(
        170, card=UNKNOWN, on="Xbow", side=1, track=None, x=9000, y=22000, cause="spawn", summary="builds"
    ),
    mistake(170, suspects=["Giant"], uncorrected="its timer could not be set"),
]


@pytest.fixture(scope="module")
def diagnosed():
    return html_of(duel(mistakes=MISTAKES))


WALKER, SNIPER, LATE, STRANGER = 0, 121, 122, 123  # tracks of `crowded`; 1 to 120 stand in a crowd


@pytest.fixture(scope="module")
def crowded():
    """Scored up to tick 79 and diagnosed up to 99. A Knight walks 60 a tick, and 100 in the free replay from tick 10.

    From the recorded board it steps aside on ticks 10 and 30, and takes a far Musketeer's hit on 30. The engine makes a
    Skeleton on 30 and lacks a Wizard from 90. The recording loses sight of the crowd's first Minion from tick 70.
    """

    def side(end, knight, seen=100, more=()):
        lives = {
            Entity(0, "Knight"): {
                t: {"x": 3500, "y": 4000 + 60 * t, "hp": 900} | knight(t) for t in range(end)
            }
        }
        for k in range(120):
            minion = Entity(1, f"Minion{k:03}", may_live=(0, end - 1) if seen < end and not k else None)
            ticks = range(40, end if k else min(seen, end)) if k < 2 else range(50, 52)
            lives[minion] = {t: {"x": 1000 + k % 20 * 700, "y": 22000 + k // 20 * 700} for t in ticks}
        lives[Entity(1, "Musketeer")] = {t: {"x": 3500, "y": 15000} for t in range(end)}
        return table(list(range(end)), lives | dict(more))

    def erring(t):
        return {10: {"y": 4640}, 30: {"x": 3530, "y": 5780, "hp": 800}}.get(t, {})

    wizard = {Entity(1, "Wizard"): {t: {"x": 14500, "y": 20000} for t in range(90, 100)}}
    skeleton = {Entity(0, "Skeleton"): {t: {"x": 15000, "y": 3000} for t in (30, 31)}}
    mistakes = [
        mistake(10, track=WALKER),
        mistake(30, end=31, track=WALKER, card="Musketeer", evidence=f"it is Musketeer #{SNIPER}'s hit"),
        mistake(
            30,
            track=None,
            card="Skeleton",
            on="Skeleton",
            x=15000,
            y=3000,
            evidence="it is one too many; " * 9,
        ),
        mistake(90, track=LATE, card="Wizard", on="Wizard", side=1, cause="gap"),
    ]
    free = side(80, lambda t: {"y": 4000 + 60 * t + 40 * max(t - 9, 0)})
    made = battle_of(side(80, lambda t: {}, 70), free, mistakes=mistakes, status="prefix", reason="a gap")
    corrected = Paired.of(NO_SCRIPT, side(100, lambda t: {}, 70, wizard), side(100, erring, more=skeleton))
    return html_of(made, corrected.life)


def tick(page):
    return int(page.inner_text("#tick"))


def after(page, *keys):
    """The tick in view after each key."""
    return [page.keyboard.press(key) or tick(page) for key in keys]


def go(page, fragment):
    """Follows a link within the page, which forgets all else that was in view."""
    page.evaluate(
        "(to) => new Promise((done) => { onhashchange = () => done(); location.hash = to })", fragment
    )


def numbers(page, selector, *names):
    found = page.locator(selector)
    return [float(found.get_attribute(name)) for name in names]


def rows(page):
    return [line.split("\t")[1:] for line in page.locator("#rows tr").all_inner_texts()[1:]]


def centre(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_engine_is_ghosted_over_the_recording_and_missing_and_extra_units_are_marked(show, plain):
    page = show(plain, "#tick=140")
    unit = f'[data-track="{KNIGHT}"]'
    assert numbers(page, f"#board .body{unit}", "cx", "cy") == [3500, game.HEIGHT - 12000]
    assert numbers(page, f"#board .ghost{unit}", "cx", "cy") == [5600, game.HEIGHT - 12000]
    assert numbers(page, f"#board .pair{unit}", "x1", "x2") == [3500, 5600]
    page.keyboard.press("g")
    assert page.locator("#board :is(.ghost, .pair)").count() == 0
    go(page, "tick=175")
    expect(page.locator("#board .badge.missing")).to_have_count(1)
    expect(page.locator("#board .badge.extra")).to_have_count(2)
    assert page.inner_text("#standing") == "3 pairs, 1 beyond 250; 1 missing, 2 extra"


def test_keys_step_over_gaps_stop_at_the_ends_play_pause_and_set_the_speed(show, plain):
    page = show(plain, "#tick=104")
    assert after(page, "ArrowRight", "ArrowLeft", "Shift+ArrowRight") == [110, 104, 129]
    assert after(page, "End", "ArrowRight", "Home", "ArrowLeft") == [199, 199, 100, 100]
    go(page, "tick=110")
    page.click("#flip")  # a clicked button does not keep Space for itself
    page.keyboard.press("Space")
    expect(page.locator("#tick")).not_to_have_text("110")
    (paused,) = after(page, "Space")
    page.wait_for_timeout(150)
    assert (tick(page), page.inner_text("#play")) == (paused, "Play")
    after(page, "-", "Home")
    assert page.inner_text("#speed") == "0.5×"
    after(page, *"++++++", "Space")
    assert page.inner_text("#speed") == "16×"
    expect(page.locator("#tick")).to_have_text("199", timeout=4000)  # 5 s at the game's speed
    assert page.inner_text("#play") == "Play"


def test_the_graph_scrubs_on_hover_and_stays_on_a_click(show, plain):
    page = show(plain, "#tick=100")
    box = page.locator("#graph").bounding_box()
    spot = (box["x"] + box["width"] * 70 / 99, box["y"] + 40)
    page.mouse.move(*spot)
    expect(page.locator("#tick")).to_have_text("170")
    assert page.locator(".reading").all_text_contents() == [
        *("worst 5,100", "mean 5,100"),
        *("side 0 1 / 2", "side 1 1 / 1"),
        *("side 0 4,000 / 4,000", "side 1 3,300 / 3,300"),
    ]
    assert page.locator("#graph .trace[d^='M']").count() == 10
    page.mouse.move(0, 0)
    expect(page.locator("#tick")).to_have_text("100")
    page.mouse.click(*spot)
    page.mouse.move(0, 0)
    assert tick(page) == 170


def test_a_plain_run_opens_on_the_first_difference_jumps_to_each_finding_and_names_diagnose(show, plain):
    page = show(plain)
    assert "parity diagnose" in page.inner_text("#undiagnosed")
    assert (tick(page), page.inner_text("#unit")) == (120, f"Side 0's Knight #{KNIGHT}")
    assert after(page, "v", "d", "Home") == [130, 120, 100]
    page.click("#divergence")
    assert tick(page) == 130


def test_a_click_on_a_unit_or_its_ghost_gives_its_two_rows(show, plain):
    page = show(plain, "#tick=140")
    page.mouse.click(*centre(page, f'#board .ghost[data-track="{KNIGHT}"]'))
    assert rows(page) == [
        ["3500", "12000", "50.0", "90", "900", f"Giant #{GIANT}", "2000", "attacking"],
        ["5600", "12000", "111.8", "27", "900", f"Giant #{GIANT}", "2900", "attacking"],
    ]
    assert page.locator("#rows .differs").all_inner_texts() == ["3500", "5600"]
    assert page.inner_text("#verdict") == "2,100 apart. Differs in position."
    page.mouse.click(*centre(page, f'#closeup .body[data-track="{GIANT}"]'))
    assert page.inner_text("#verdict") == "Every recorded column agrees."
    after(page, "Escape")
    assert rows(page) == []
    after(page, "End", "u")
    assert ["absent"] in rows(page)


def test_a_death_is_a_ring_with_a_line_from_its_dealer(show, plain):
    page = show(plain, "#tick=149")
    assert page.locator("#board .death").count() == 0
    after(page, "ArrowRight")
    death = f'#board .death.recorded[data-track="{GIANT}"]'
    assert numbers(page, f"{death} .ring", "cx", "cy") == [3500, game.HEIGHT - 14000]
    ends = numbers(page, f"{death} .blow", "x1", "y1", "x2", "y2")
    assert ends == [3500, game.HEIGHT - 12500, 3500, game.HEIGHT - 14000]
    assert page.locator("#board .death.engine").count() == 0
    assert after(page, "Shift+ArrowRight") == [170]
    assert [page.locator(f"#board .death.{whose}").count() for whose in ("recorded", "engine")] == [0, 1]


def test_either_side_can_be_at_the_bottom(show, plain):
    page = show(plain, "#tick=100")
    kings = [f"#board rect.body.side{side}" for side in (0, 1)]
    assert centre(page, kings[0])[1] > centre(page, kings[1])[1]
    after(page, "f")
    assert centre(page, kings[0])[1] < centre(page, kings[1])[1]
    assert numbers(page, f'#board .body[data-track="{KNIGHT}"]', "cx") == [game.WIDTH - 3500]


def test_a_link_brings_back_the_whole_view_and_is_copied_without_the_clipboard_api(show, diagnosed):
    page = show(diagnosed)
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined, configurable: true})")
    after(page, "n", "o", "o", "ArrowRight", "u", *"fgza+")
    page.mouse.click(*centre(page, "#board .river"))
    after(page, "l")
    assert page.inner_text("#link") == "Copied"
    link = page.evaluate("delete navigator.clipboard, navigator.clipboard.readText()")
    expect(page).to_have_url(link)
    seen = page.evaluate(IN_VIEW)
    go(page, "tick=171")
    assert page.evaluate(IN_VIEW) != seen
    assert show(diagnosed, link[link.index("#") :]).evaluate(IN_VIEW) == seen
    assert (tick(page), page.inner_text("#zoom"), page.inner_text("#speed")) == (171, "1.5×", "2×")


def test_a_link_that_the_browser_will_not_copy_is_shown_selected(show, plain):
    page = show(plain, "#tick=140&unit=4")
    page.evaluate("document.execCommand = () => false")
    page.click("#link")
    assert page.inner_text("#link") == "Copy link"
    expect(page.locator("#address")).to_be_focused()
    assert page.evaluate("getSelection().toString()").endswith("#tick=140&unit=4")


def test_a_link_that_is_wrong_gives_the_nearest_view(show, plain):
    page = show(
        plain, "#tick=110&unit=4&zoom=0&speed=x&list=constructor&entry=mistakes.9&focus=1,&corrected=1"
    )
    assert (page.inner_text("#unit"), page.inner_text("#zoom")) == (f"Side 0's Knight #{KNIGHT}", "1×")
    for asked, nearest in (("106", "104"), ("99999&unit=999", "199"), ("soon", "120"), ("-5", "100")):
        page.evaluate("(asked) => { location.hash = `tick=${asked}` }", asked)
        expect(page.locator("#tick")).to_have_text(nearest)


def test_a_screen_reader_gets_the_events_as_text(show, plain):
    page = show(plain, "#tick=149")
    after(page, "o")
    told = page.get_by_role("list", name="Events").aria_snapshot().replace("''", "'")
    assert "100 Side 0 plays Knight at 3500, 10000." in told
    assert "170 Side 1 plays Archer at 14500, 20000; refused: no elixir." in told
    assert f"160 Side 1's Giant #{GIANT} dies in the engine, probably killed by Knight #{KNIGHT}." in told
    assert "120 First difference." in told
    after(page, "ArrowRight")
    spoken = page.get_by_role("status").text_content()
    assert spoken.startswith(f"Tick 150. Side 1's Giant #{GIANT} dies in the recording, probably killed by")
    assert page.get_by_role("slider").get_attribute("aria-valuetext") == "tick 150, 0:07.50"


def test_the_sides_and_the_marks_stay_apart_for_colour_blind_readers(show, plain, context):
    page = show(plain)
    marks = [centre(page, f"#legend {mark}") for mark in (".body.side0", ".body.side1", ".missing")]
    session = context.new_cdp_session(page)
    for kind in ("protanopia", "deuteranopia", "tritanopia"):
        session.send("Emulation.setEmulatedVisionDeficiency", {"type": kind})
        picture = matplotlib.image.imread(io.BytesIO(page.screenshot()))
        seen = np.array([picture[int(y) - 4, int(x), :3] for x, y in marks])
        assert np.linalg.norm(seen - np.roll(seen, 1, axis=0), axis=1).min() > 0.35, kind
    session.detach()


def test_both_rows_and_the_finding_are_in_sight_from_640_to_1920_wide(show):
    card = "SkeletonWarrior_SpookyChess"
    wordy = [
        mistake(140, card=card, evidence=f"{card} moves 112, for 50; " * 4, suspects=[card], consequences=3)
    ]
    page = show(html_of(duel(card=card, mistakes=wordy)))
    parts = [
        "#rows tr:nth-child(2)",
        "#rows tr:nth-child(3)",
        "#finding-title",
        "#finding-body > :last-child",
    ]
    parts += ["#verdict", "#next", "#play", "#link", "#legend", "#board"]
    sizes = [
        (640, 900),
        (859, 900),
        (860, 800),
        (1080, 1800),
        (1179, 800),
        (1180, 700),
        (1280, 720),
    ]
    for width, height in (*sizes, (1440, 1300), (1920, 1080)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(OUT_OF_SIGHT, parts) == [], (width, height)
        close_up, shelf = (page.locator(part).bounding_box() for part in ("#closeup", "#shelf"))
        assert close_up["width"] > 280 and close_up["height"] > 150, (width, height)
        assert shelf["height"] > 110, (width, height)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_phone_does_not_scroll_sideways_and_the_keys_are_listed(show, plain):
    page = show(plain)
    after(page, "?")
    expect(page.locator("#keys")).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#graph").bounding_box()["width"] > 250


def test_it_opens_on_the_first_mistake_and_steps_through_them_all(show, diagnosed):
    page = show(diagnosed)
    assert page.inner_text("#finding-title") == "Mistake 1 of 3 tick 120"
    told = page.inner_text("#finding-body")
    assert all(
        words in told for words in ("Knight steps too far.", "It moves 112, not 50.", "2 later differences")
    )
    assert page.locator("#mistakes button").count() == page.locator("#graph .flag").count() == 3
    assert page.is_disabled("#previous") and not page.locator("#undiagnosed").count()
    page.click("#next")
    assert (tick(page), page.inner_text("#unit")) == (170, "No unit chosen")
    told = page.inner_text("#finding-body")
    assert "An unknown card builds." in told and "side 1's Xbow" in told
    marks = [centre(page, f"#board {mark}") for mark in (".mistake >> nth=0", "rect.ghost.side1 >> nth=-1")]
    assert marks[0] == pytest.approx(marks[1], abs=1)
    assert after(page, "n", "n") == [170, 170] and page.is_disabled("#next")
    told = page.inner_text("#finding-body")
    assert "could also be Giant" in told and "its timer could not be set" in told
    page.click("#previous")
    assert after(page, "p") == [120]


def test_a_run_with_no_corrected_rows_fades_the_free_replay_under_a_later_mistake_and_says_why(show):
    def faded():
        return (
            page.evaluate("getComputedStyle(document.querySelector('#closeup .ghost.chosen')).opacity") != "1"
        )

    xbow = [entity.card for entity in duel()[2].tracks.entities].index("Xbow")
    later = [mistake(140, track=GIANT), mistake(170, track=xbow, x=None, y=None)]
    page = show(html_of(duel(mistakes=[mistake(120), *later])))
    assert not faded() and page.inner_text("#caption") == "" and "free replay" not in page.inner_text("main")
    after(page, "n", "c")
    assert "saved no corrected rows" in page.inner_text("#finding") and not page.locator("#corrected").count()
    assert page.inner_text("#verdict") == "Free replay. It does not show this mistake."
    assert page.locator("#rows th[scope=row]").all_inner_texts() == ["recorded", "free replay"]
    after(page, "n")
    on_it = centre(page, f'#board .ghost[data-track="{xbow}"]')
    assert faded() and centre(page, "#board .mistake") == pytest.approx(on_it, abs=1)
    after(page, "ArrowRight")
    assert not faded() and "From tick 120 on" in page.inner_text("#caption")


def test_any_mistake_shows_what_the_engine_did_from_the_recorded_board(show, crowded):
    page = show(crowded, "#entry=mistakes.2")
    assert [row[:5] for row in rows(page)] == [
        ["3500", "5800", "60.0", "90", "900"],
        ["3530", "5780", "50.0", "53", "800"],
    ]
    times = int(re.search(r"drawn (\d+) times", page.inner_text("#caption"))[1])
    start = [3500, game.HEIGHT - 5740]
    for whose, (across, along) in {"recorded": (0, 60), "engine": (30, 40)}.items():
        ends = numbers(page, f"#closeup .move.{whose} line", "x1", "y1", "x2", "y2")
        assert ends == [*start, start[0] + times * across, start[1] - times * along]
    left, top, width, height = map(float, page.get_attribute("#closeup", "viewBox").split())
    assert left < 3500 < left + width and top < game.HEIGHT - 15000 < start[1] < top + height
    sniper = centre(page, f'#closeup .body[data-track="{SNIPER}"]')
    assert centre(page, "#closeup .mistake.party") == pytest.approx(sniper, abs=1)

    after(page, "c")
    assert rows(page)[1][1] == "6640" and page.inner_text("#verdict").startswith("Free replay. 840 apart")
    assert after(page, "End", "c", "End") == [79, 79, 99]

    go(page, f"tick=31&unit={WALKER}&entry=mistakes.2")
    assert page.inner_text("#verdict") == "The mistake shows on tick 30, not on this frame."
    page.mouse.click(*centre(page, f'#closeup .body[data-track="{SNIPER}"]'))
    assert page.inner_text("#verdict") == f"The mistake shows on Knight #{WALKER}, not on this unit."

    # One frame on from two mistakes of one tick, the next is still the second of them.
    assert after(page, "n") == [30] and page.inner_text("#unit") == f"Side 0's Skeleton #{STRANGER}"
    assert [row[:2] for row in rows(page)] == [["absent"], ["15000", "3000"]]
    assert after(page, "ArrowLeft", "p", "n", "n") == [29, 30, 30, 90]
    assert [row[:2] for row in rows(page)] == [["14500", "20000"], ["absent"]]
    assert "no fault of the engine" in page.inner_text("#finding")


def test_the_page_holds_still_and_reads_true_in_a_crowd(show, crowded):
    page = show(crowded, "#tick=75&corrected=0")
    assert page.inner_text("#standing").endswith("0 extra, 1 unscored and left out")
    assert page.text_content("#units-readings .side1") == "side 1 2 / 2" and page.is_visible("#unscored")

    # A flag leads to its mistake, and moving the close-up keeps the unit.
    page.set_viewport_size({"width": 1280, "height": 720})
    page.mouse.click(*centre(page, "#graph .flag >> nth=1"))
    assert page.inner_text("#finding-title") == "Mistake 2 of 4 tick 30"
    lens = page.get_attribute("#closeup", "viewBox")
    page.mouse.click(*centre(page, "#board .river"))
    assert (
        page.inner_text("#unit").endswith(f"#{WALKER}") and page.get_attribute("#closeup", "viewBox") != lens
    )

    # A wordy card moves no list.
    shelf = page.locator("#shelf").bounding_box()
    page.click("#mistakes button >> nth=2")
    assert page.locator("#shelf").bounding_box() == shelf

    # The close-up stays on a unit while no other is worse, and a link keeps that.
    go(page, f"tick=45&follow={SNIPER}")
    after(page, "ArrowRight", "l")
    link, lens = page.evaluate("navigator.clipboard.readText()"), page.get_attribute("#closeup", "viewBox")
    go(page, "tick=46")
    assert page.get_attribute("#closeup", "viewBox") != lens
    go(page, link.partition("#")[2])
    assert page.get_attribute("#closeup", "viewBox") == lens

    go(page, "tick=50&unit=111")
    ids = page.evaluate(IDS)
    assert ["111", True] in ids and sum(len(text) == 3 for text, _ in ids) > 3
    assert all(whole for _, whole in ids)

    page.set_viewport_size({"width": 640, "height": 720})
    page.click("#mistakes button >> nth=0")
    assert page.evaluate(OUT_OF_SIGHT, ["#finding-title", "#finding-body > :last-child", "#board"]) == []


def test_a_diagnosed_battle_with_no_mistake_says_so(show):
    page = show(html_of(duel(mistakes=[])))
    assert (page.inner_text("#mistakes"), page.locator("#undiagnosed").count()) == (
        "No mistake was found.",
        0,
    )


def test_rows_are_said_to_agree_only_when_every_recorded_column_does(show):
    usual = {"x": 4000, "y": 9000, "hp": 5, "state": game.DEPLOYING, "attack_load": 7, "stun": 0}
    changes = [{}, {"state": game.UNDERGROUND}, {"attack_load": 9, "hp": 4}, {"attack_load": ABSENT}]
    lives = (dict.fromkeys(range(4), usual), {t: usual | change for t, change in enumerate(changes)})
    made = battle_of(*(table([0, 1, 2, 3], {Entity(0, "Miner"): life}) for life in lives))
    page, seen = show(html_of(made), "#tick=0&unit=0"), []
    for _ in changes:
        seen.append((page.inner_text("#verdict"), page.locator("#rows .unscored").all_inner_texts()))
        after(page, "ArrowRight")
    assert seen == [
        ("Every recorded column agrees.", []),
        ("Differs in state, which the score does not count here.", ["deploying", "under ground"]),
        ("Differs in hp. Also in attack_load, which the score does not count here.", ["7", "9"]),
        ("The columns that both give agree. The engine gives no attack_load.", []),
    ]
    assert "stun" not in page.inner_text("#rows")
    page.click("#columns")
    assert "stun" in page.inner_text("#rows")


def test_the_close_up_zooms_by_button_key_and_wheel(show, plain):
    def width():
        return page.locator(f'#closeup .body[data-track="{KNIGHT}"]').bounding_box()["width"]

    page = show(plain, f"#tick=140&unit={KNIGHT}")
    usual = width()
    page.click("#zoom-in")
    after(page, "z")
    assert width() == pytest.approx(2 * usual, rel=0.1)
    page.mouse.move(*centre(page, "#closeup"))
    page.mouse.wheel(0, 100)
    expect(page.locator("#zoom")).to_have_text("1.5×")


def test_units_carry_their_ids_and_give_their_names_on_hover(show, plain):
    page = show(plain, "#tick=175")
    for board in ("#board", "#closeup"):
        tags = page.locator(f'{board} .tag[data-track="{KNIGHT}"] text:last-child')
        assert tags.all_text_contents() == [str(KNIGHT)] * 2  # the recorded one and the engine's
    page.mouse.move(*centre(page, "#board circle.ghost.side0 >> nth=-1"))
    assert page.inner_text("#names").startswith("Side 0's Skeleton of Tombstone #")
    assert page.inner_text("#names").endswith("in the engine")
    page.mouse.move(*centre(page, "#board .river"))
    assert page.is_hidden("#names")


def test_the_two_targets_are_drawn_apart_as_in_the_legend_and_can_be_chosen(show, plain):
    def stroke(selector):
        style = "(line) => [getComputedStyle(line).stroke, getComputedStyle(line).strokeDasharray]"
        return page.locator(f"{selector} line").evaluate(style)

    page = show(plain, f"#tick=140&unit={KNIGHT}")
    recorded, engine = (stroke(f"#closeup .aim.{whose}") for whose in ("recorded", "engine"))
    assert recorded[0] != engine[0] and recorded[1] != engine[1]
    assert [stroke(f"#legend li:has-text('target') .{whose}") for whose in ("recorded", "engine")] == [
        recorded,
        engine,
    ]
    page.locator("#rows button").first.click()
    assert (tick(page), page.inner_text("#unit")) == (140, f"Side 1's Giant #{GIANT}")
    after(page, "d", "t")
    assert page.inner_text("#unit") == f"Side 1's Giant #{GIANT}"


def test_a_chosen_death_gives_its_last_hp_and_its_dealer(show, plain):
    page = show(plain, "#tick=100&list=events")
    page.click("#events button:has-text('dies in the recording')")
    dealt = f"probably killed by Knight #{KNIGHT}. Its last hp was 900."
    assert f"In the recording it dies on tick 150, {dealt}" in page.inner_text("#verdict")
    assert f"In the engine it dies on tick 160, {dealt}" in page.inner_text("#finding")
    assert page.locator("#rows th[scope=row]").all_inner_texts() == ["recorded, tick 149", "engine"]
    after(page, "Escape", "Shift+ArrowRight")
    page.mouse.click(*centre(page, "#board .death .ring"))
    assert [row[4] for row in rows(page)] == ["900", "900"]


@pytest.mark.parametrize(
    ("facts", "deaths"), [({}, 1), ({"failure": Breakdown(5, "it crashed")}, 0), ({"engine_end": 4}, 0)]
)
def test_a_death_with_no_dealer_says_so_and_an_engine_that_stops_kills_nobody(show, facts, deaths):
    ticks = list(range(10))
    lives = [{Entity(0, "Knight"): {t: {"x": 4000, "y": 9000} for t in ticks[:end]}} for end in (10, 5)]
    page = show(html_of(battle_of(*(table(ticks, life) for life in lives), **facts)))
    told = page.text_content("#events")
    assert told.count("dies") == told.count("dies in the engine, and who dealt it is not known.") == deaths


def test_buttons_go_to_either_end_and_keys_work_after_a_click_in_the_table(show, plain):
    page = show(plain, f"#tick=140&unit={KNIGHT}")
    page.click("#rows td:text('900') >> nth=0")
    assert after(page, "ArrowRight", "ArrowRight", "ArrowLeft") == [141, 142, 141]
    assert [page.click(button) or tick(page) for button in ("#end", "#back", "#start")] == [199, 198, 100]
    page.focus("#tabs button >> nth=0")
    after(page, "Tab", "Space")
    assert page.is_visible("#events") and page.inner_text("#play") == "Play"


def test_names_with_markup_stay_text(show):
    name, card = '<img src=x onerror="alert(1)"></title>{{ 7 * 7 }}', "</script>"
    marked_up = [mistake(120, card=name, summary=name, evidence=name, suspects=[name], uncorrected=name)]
    made = duel(name=name, card=card, client="<b>1</b>", mistakes=marked_up, not_corrected=name)
    page = show(html_of(made))
    after(page, "d")
    page.mouse.move(*centre(page, "#closeup .ghost.chosen"))
    assert card in page.inner_text("#names")
    assert card in page.inner_text("#unit")
    page.click("#mistakes button")
    assert (page.inner_text("#finding").count(name), page.inner_text("#incomplete").count(name)) == (5, 1)
    assert (page.inner_text("h1"), page.title()) == (name, f"{name} · parity")
    assert page.inner_text("#recorded-by") == "The game, client <b>1</b>"
    assert "plays </script> at" in page.text_content("#events")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")


@pytest.mark.parametrize("empty", [(), (0,), (1,), (0, 1)])
def test_one_late_frame_with_no_towers_no_hp_or_no_rows_still_draws(show, empty):
    lone = {Entity(0, "Knight"): {900: {"x": 4000, "y": 9000}}}
    page = show(html_of(battle_of(*(table([900], {} if k in empty else lone) for k in (0, 1)))))
    assert after(page, "ArrowRight", "n", "d", "Space", "Escape", "u") == [900] * 6
    expect(page.locator("#play")).to_have_text("Play")
    assert page.locator("#towers-readings .reading").first.text_content() == "side 0 n/a / n/a"
    row = ["4000", "9000", "-", "-", "n/a", "n/a", "-", "n/a"]
    assert rows(page) == ([] if len(empty) == 2 else [["absent"] if k in empty else row for k in (0, 1)])


def test_every_value_reaches_the_page_unchanged(show):
    rng = random.Random(3)
    ticks = sorted(rng.sample(range(20_000), 60))
    wild = [0, 1, -1, 127, 128, 9000, 2**30 - 1, -(2**30) + 1]

    def life():
        return {
            t: {"x": rng.choice(wild), "y": rng.choice(wild), "hp": rng.choice([*wild, 2**31 - 1, ABSENT])}
            for t in ticks
            if t in (ticks[0], ticks[-1]) or rng.random() < 0.8
        }

    lives = life(), life()
    tables = [table(ticks, {Entity(0, "Archer"): life(), Entity(0, "Knight"): one}) for one in lives]
    page = show(html_of(battle_of(*tables)), "#tick=0&unit=1")

    def cells(one, t):
        return ["n/a" if v == ABSENT else str(v) for v in one[t].values()] if t in one else ["absent"]

    expected = [[cells(one, t) for one in lives] if any(t in one for one in lives) else [] for t in ticks]
    assert page.evaluate(EVERY_FRAME, len(ticks)) == expected


def swarm(jostle):
    """6,000 ticks of 25 units at a time, each stepping at random and apart from its partner."""
    rng, ticks = np.random.default_rng(0), np.arange(6000)
    frame, entity = np.tile(ticks, 25), np.arange(150_000) // 200
    entities = [Entity(k % 2, f"Card{k // 30}", "Skeleton") for k in range(750)]

    def walk(start):
        return start + rng.integers(-jostle, jostle + 1, (750, 200)).cumsum(axis=1).ravel()

    return [
        Table.build(ticks, entities, entity, frame, {"x": walk(x), "y": walk(16000)}) for x in (6000, 12000)
    ]


def test_a_long_swarm_battle_that_diverges_throughout_keeps_every_frame_under_a_megabyte():
    run, battle, paired = battle_of(*swarm(jostle=40), causes=False)
    assert battle.counts["life"].all["unit_ticks"] - battle.counts["life"].all["within_1000"] == 150_000
    text = html_of((run, battle, paired))
    assert len(text.encode()) < 900_000
    assert 'id="thinned"' not in text


def test_a_mistake_on_every_frame_does_not_keep_a_page_over_its_budget(monkeypatch):
    monkeypatch.setattr(viewer, "BUDGET", 250_000)
    mistakes = [mistake(tick, evidence=f"it is {tick} off") for tick in range(6000)]
    text = html_of(battle_of(*swarm(jostle=40), causes=False, mistakes=mistakes))
    assert len(text.encode()) < 250_000 * 4 / 3 + 80_000


def test_a_page_past_its_budget_drops_frames_but_not_findings_and_says_so(show, monkeypatch):
    monkeypatch.setattr(viewer, "BUDGET", 1)
    page = show(html_of(duel(mistakes=[mistake(120), mistake(185)])))
    assert after(page, "n", "p") == [185, 120]
    assert "the board shows one frame in" in page.inner_text("#thinned")
    assert after(page, "ArrowLeft", "v", "ArrowRight", "End", "ArrowLeft") == [119, 130, 131, 199, 185]
    assert f"160 Side 1's Giant #{GIANT} dies in the engine" in page.locator("#events").text_content()
    after(page, "v")
    assert [row[0] for row in rows(page)] == ["3500", "4600"]


def test_view_names_the_engine_build_and_labels_an_engine_made_recording(show, parity, recorded, here):
    run = json.loads(parity("run", recorded / "seed5-001", "--json").stdout)
    for name in ("a.html", "b.html", "a.html"):
        parity("view", "seed5-001", "-o", name)
    data = (here / "a.html").read_bytes()
    assert data == (here / "b.html").read_bytes()
    assert viewer.MARKER in data[:4096]
    page = show(data.decode())
    assert page.inner_text("#recorded-by").startswith("Engine-made, on royalesim")
    page.click("text=About")
    about = page.inner_text("#about")
    assert run["signature"]["engine_build"] in about and run["battles"][0]["made_by"]["digest"] in about
    assert "paired for life" in about


def test_the_real_battle_is_named_as_the_game_s_and_shows_no_difference(show, parity, real, here):
    parity("view", real, "-o", "real.html")
    assert (here / "real.html").stat().st_size < 120_000
    page = show((here / "real.html").read_text(encoding="utf-8"))
    assert page.inner_text("#recorded-by").startswith("The game, client")
    assert "agrees with the recording in every scored column" in page.inner_text("#finding")
    assert "100.0%" in page.inner_text("header")


def test_a_battle_with_an_outcome_alone_shows_no_recorded_row(show):
    run, battle, paired = duel()
    alone = Paired.of(NO_SCRIPT, paired.life.engine, paired.life.engine)
    page = show(viewer.render(run, Replay.free(battle, alone.life), None, NO_SCRIPT, "Recorded: crowns 1-0."))
    page.keyboard.press("u")
    assert page.inner_text("#outcome") == "Recorded: crowns 1-0."
    assert page.locator("#rows th[scope=row]").all_inner_texts() == ["engine"]
    assert "recorded" not in page.inner_text("#legend") + page.inner_text("#readings")
