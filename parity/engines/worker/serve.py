"""Serves one adapter over standard input and output: a JSON request a line, a JSON reply a line."""

import functools
import hashlib
import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

PROTOCOL = 1
OPTIONAL = ("limit", "card_table", "ledger", "client_settings", "start", "advance", "save", "restore")


opened: set[str] = set()  # the files that an adapter has tried to read


def note_opened(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            opened.add(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 - pathlib is too slow for a hook


def data_files() -> list[str]:
    """One that is absent counts too, since the adapter may play otherwise once it is there."""
    paths = [Path(path) for path in sorted(opened) if not path.endswith((".py", ".pyc"))]
    return [str(path) for path in paths if path.is_file() or not path.exists()]


def load(kind: str, argument: str, site: str) -> tuple[Any, str]:
    """The adapter, and unless it is the built-in one a digest of its name and of the file that defines it."""
    name, _, attribute = argument.partition(":")
    if kind == "builtin":
        sys.path[:0] = [site] if site else []
        return getattr(importlib.import_module(f"parity_builtin.{name}"), attribute)(), ""
    # Bytecode is stamped with the source's size and second, so a quick edit would run the old code.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path.cwd()))
    sys.addaudithook(note_opened)
    module = importlib.import_module(name)
    found: Any = functools.reduce(getattr, attribute.split("."), module)
    adapter = found() if callable(found) else found
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    return adapter, hashlib.sha256(attribute.encode() + source).hexdigest()[:8]


def imported_files() -> list[str]:
    """The file of each module imported so far, but for the standard library's."""
    skipped = {*sys.stdlib_module_names, "parity_worker", "__main__"}
    files = (
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in skipped
    )
    return [file for file in files if isinstance(file, str)]


def digest(reply: bytes) -> str:
    return hashlib.sha256(reply).hexdigest()[:16]


class Server:
    """Loads its adapter on the first request, so that what goes wrong in that is an answer too."""

    def __init__(self, kind: str, argument: str, site: str) -> None:
        self._load = functools.cache(functools.partial(load, kind, argument, site))

    def reply(self, request: dict[str, Any]) -> bytes:
        try:
            answer = self._answer(request.pop("op"), request)
            # An adapter that already holds JSON hands it over as bytes.
            return answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        except Exception as error:
            text = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            return json.dumps({"error": text[:2000], "traceback": traceback.format_exc()[-3000:]}).encode()

    def _answer(self, op: str, request: dict[str, Any]) -> Any:
        adapter, source = self._load()
        if op == "identity":
            identity = dict(adapter.identity())
            if identity.get("build") and source:
                identity["build"] = f"{identity['build']}+{source}"
            ops = identity.pop("ops", [op for op in OPTIONAL if hasattr(adapter, op)])
            return {"protocol": PROTOCOL, "ops": [*ops, "files"] if source else ops, **identity}
        if op == "files":
            own = adapter.files(request)["files"] if hasattr(adapter, "files") else []
            return {"files": [*imported_files(), *data_files(), *map(str, own)]}
        if op == "follow":
            return all(digest(self.reply(asked)) == expected for asked, expected in request["exchanges"])
        return getattr(adapter, op)(request)


def main(kind: str, argument: str, site: str = "") -> None:
    # Whatever the engine prints, from Python or native code, goes to standard error.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Nor can it take a request, should it read standard input.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    server = Server(kind, argument, site)
    for line in requests:
        replies.write(server.reply(json.loads(line)))
        replies.write(b"\n")
        replies.flush()
