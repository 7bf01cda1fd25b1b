"""Takes a machine's paths out of whatever is written to be shared."""

import re
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

T = TypeVar("T")
OMITTED = "<path>"
RECORDINGS = "recordings"  # a report names the project's own recordings by their paths under this folder
_ROOT = r"""
    file:/+ | [A-Za-z]:[\\/](?!/) | \\{2,}(?=\w)  # a file's URL, a drive, a network share
    | (?: ~[\w.-]* | \.\.? | \$\w+ | %\w+% ) [\\/]
    | (?<!:(?=//)) /(?=\S) (?!\w+>)  # but not the slashes of another URL, or a closing tag
"""
# A last name with another ending, such as acme.corp, may be a folder's.
_ENDINGS = (
    "bin bz2 c cc cfg class cpp cs csv dat db dll dylib exe go gz h hpp html ini jar java js json jsonl kt lock "
    "log lua md mjs msgpack npy npz parquet pkl py pyc pyd pyx rb rs sh so sqlite toml ts tsv txt wasm xlsx xml "
    "xz yaml yml zig zip zst"
)
_FILE_NAME = rf"[\w.+-]{{1,255}}\.(?i:{_ENDINGS.replace(' ', '|')})(?![\w-])"
_FOLDER = r"[\w.-]{1,255} (?:[ ][A-Z][\w.-]{0,255}){0,3} [\\/]"
_START = re.compile(
    rf"""
    (?<![\w/\\)\]%]) (?:{_ROOT}) | (?<=\\[nt]) / | (?<=-[IL]) /
    | (?<=[)\]%]) / (?=[^\W\d][\w.-]*/)  # straight after a tag, but not as in (1, 2)/3
    | (?<![\w/\\]) \\ (?=[^\W\d][\w.-]+\\)  # from the root of the current drive
    | (?<![\w/\\.:-]) (?! {RECORDINGS}[\\/] | \w+\\[nt]/ )
      (?= [\w.-]{{1,255}}[\\/] (?:{_FOLDER}){{1,30}} {_FILE_NAME})  # with no root
    """,
    re.VERBOSE,
)
_NEXT_START = re.compile(rf"""(?<=[\s'"`(\[=]) (?:{_ROOT})""", re.VERBOSE)
_FILE = re.compile(_FILE_NAME)
_HOMES = re.compile(r"[\\/](home|Users)[\\/]+$", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[:;] |$")


def _split_path(text: str, quote: str) -> tuple[str, str]:
    """What stands for the path that begins a text, and the text after it.

    Nothing says where a path with spaces ends, so it is taken to be as long as it can be.
    """
    closing = re.search(rf"{quote}(?!\w)", text) if quote in ("'", '"', "`") else None
    another = _NEXT_START.search(text)
    end = min((found.start() for found in (closing, another) if found), default=len(text))
    last = max(text.rfind("/", 0, end), text.rfind("\\", 0, end)) + 1
    if (file := _FILE.match(text, last, end)) and not _HOMES.search(text, 0, last):
        return file[0], text[file.end() :]
    clause = _CLAUSE_END.search(text, last, end)
    assert clause
    return OMITTED, text[len(text[: clause.start()].rstrip()) :]


def without_paths(text: str) -> str:
    """`cannot read /home/Jo Doe/cards.csv` gives `cannot read cards.csv`. A path to no plain file name goes whole."""
    kept = ""
    while start := _START.search(text):
        kept += text[: start.start()]
        name, text = _split_path(text[start.start() :], kept[-1:])
        kept += name
    return kept + text


def shareable(value: T) -> T:
    """A value with no path in any of its texts, however deep."""
    found: Any = value
    if isinstance(value, str):
        found = without_paths(value)
    elif isinstance(value, Struct):
        found = structs.replace(value, **{k: shareable(v) for k, v in structs.asdict(value).items()})
    elif isinstance(value, dict):
        found = {shareable(k): shareable(v) for k, v in value.items()}
    elif isinstance(value, list | tuple):
        found = type(value)(map(shareable, value))
    return cast(T, found)
