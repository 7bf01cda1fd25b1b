"""The manual says what the product does."""

import re
import shlex
import shutil

import pytest

from parity.cli.main import cli
from parity.engines.royalesim import samples
from parity.execution.options import Options
from parity.model import limits
from parity.model.results import CAUSES
from parity.model.row_columns import COLUMNS
from parity.scoring import columns
from tests.conftest import ROOT

README, TUTORIAL = ROOT / "README.md", ROOT / "docs" / "tutorial.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
INTERNALS = sorted((ROOT / "docs" / "internals").glob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL, *INTERNALS]
PAGES += [ROOT / folder / "README.md" for folder in ("fixtures", "recordings", "reports")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def session(page):
    """Each command of the page's console blocks, with the output that is quoted under it."""
    typed = "".join(body for language, body in BLOCK.findall(read(page)) if language == "console")
    return [step.partition("\n")[::2] for step in re.split(r"^\$ ", typed, flags=re.MULTILINE)[1:]]


def parity_commands(command):
    """The words of each `parity` command that it runs. For make, those of the target's recipe."""
    program, *words = shlex.split(command)
    if program == "parity":
        return [words]
    recipe = re.search(rf"^{words[0]}:.*\n((?:\t.*\n)+)", read(ROOT / "Makefile"), re.MULTILINE)[1]
    return [[name] for name in re.findall(r"/parity (\w+)", recipe)]


def misquoted(quoted, output):
    """The first quoted line that the output lacks, in order. `...` is any text, and spacing is free."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    for line in quoted.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        if line != "..." and not any(re.fullmatch(pattern, printed) for printed in lines):
            return line
    return None


@pytest.mark.parametrize(
    ("quoted", "wrong"), [("a 1\n...\nc ...", None), ("a 2", "a 2"), ("a", "a"), ("b 2\na 1", "a 1")]
)
def test_a_quotation_may_cut_but_not_alter_or_reorder(quoted, wrong):
    assert misquoted(quoted, "a   1\nb 2\nc 3") == wrong


def test_the_tutorial_and_the_readme_quote_what_their_commands_print(real, sample, parity):
    shutil.copy(sample.parent / samples.LICENCE, real.parent)
    shutil.copytree(sample.parent / samples.JUMPS, real.parent / samples.JUMPS)
    shutil.copytree(ROOT / "recordings" / "demo", real.parent / "demo")
    shutil.copytree(ROOT / "examples", real.parent.parent / "examples")
    printed = {
        command: "".join(parity(*words).stdout for words in parity_commands(command))
        for command in ["make parity", *dict(session(TUTORIAL))]
    }
    shown = {command.split()[1] for command in printed}
    assert shown >= {"parity", "diagnose", "explain", "shrink", "scenes"}
    for command, quoted in session(TUTORIAL) + session(README):
        assert misquoted(quoted, printed[command]) is None, f"$ {command}\n{printed[command]}"


def test_the_page_of_queries_quotes_what_they_print(real, sample, parity):
    shutil.copytree(sample.parent / samples.JUMPS, real.parent / samples.JUMPS)
    shutil.copytree(ROOT / "recordings" / "demo" / "seed0-005", real.parent / "demo" / "seed0-005")
    steps = session(ROOT / "docs" / "query.md")
    assert [command.split()[1] for command, _ in steps] == ["diagnose", *["query"] * 4]
    for command, quoted in steps:
        printed = parity(*shlex.split(command)[1:]).stdout
        assert misquoted(quoted, printed) is None, f"$ {command}\n{printed}"


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_relative_links_and_anchors_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_page_for_maintainers_lists_every_other():
    index = read(ROOT / "docs" / "internals" / "README.md")
    assert [page.name for page in INTERNALS if f"({page.name})" not in index] == ["README.md"]


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in read(README)] == []


@each_page
def test_the_commands_shown_exist_and_have_the_options_shown(page):
    shown = re.findall(r"(?:^|`|\$ |run: )parity ([a-z]+)([^`#\n]*)", read(page), re.MULTILINE)
    for name, rest in shown:
        command = cli.commands[name]
        if rest.startswith(" check"):
            command = command.commands["check"]
        options = {spelling for option in command.params for spelling in option.opts}
        assert set(re.findall(r" (--?[a-z][a-z-]*)", rest)) <= options, f"parity {name}{rest}"


def test_the_manual_names_all_that_the_code_declares():
    manual = "".join(map(read, MANUAL))
    declared = [
        f"`{name}`" for name in (*CAUSES, *COLUMNS, *columns.COUNT_NAMES, *Options.__struct_encode_fields__)
    ]
    declared += [f"| {column.title} | {column.meaning} |" for column in columns.COLUMNS]
    declared += [f"| {limit.what} | {limit.most:,} |" for limit in limits.ALL]
    declared += [f"parity {name}" for name in cli.commands]
    assert [text for text in declared if text not in manual] == []


def test_the_glossary_has_each_term_that_the_manual_sets_in_bold():
    glossary = read(ROOT / "docs" / "glossary.md").lower()
    terms = {
        term for page in (README, *MANUAL) for term in re.findall(r"\*\*([a-z][a-z -]*)\*\*", prose(page))
    }
    assert sorted(term for term in terms if term.removesuffix("s") not in glossary) == []
