"""Serves one adapter over standard input and output: a JSON request a line, a JSON reply a line."""

import functools
import hashlib
import importlib
import json
import os
import queue
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, BinaryIO

PROTOCOL = 1
OPTIONAL = ("limit", "card_table", "ledger", "client_settings")


def load(kind: str, argument: str) -> tuple[Any, str]:
    """The adapter, and unless it is ours a digest of its name and of the file that defines it."""
    if kind == "royalesim":
        sys.path[:0] = [argument] if argument else []
        from .royalesim_adapter import RoyaleSim

        return RoyaleSim(), ""
    sys.path.insert(0, str(Path.cwd()))
    name, _, attribute = argument.partition(":")
    module = importlib.import_module(name)
    found: Any = functools.reduce(getattr, attribute.split("."), module)
    adapter = found() if callable(found) else found
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    return adapter, hashlib.sha256(attribute.encode() + source).hexdigest()[:8]


def answer(adapter: Any, source: str, request: dict[str, Any]) -> Any:
    op = request.pop("op")
    if op == "identity":
        identity = dict(adapter.identity())
        if identity.get("build") and source:
            identity["build"] = f"{identity['build']}+{source}"
        return {"protocol": PROTOCOL, "ops": [op for op in OPTIONAL if hasattr(adapter, op)], **identity}
    return getattr(adapter, op)(request)


def listen(source: BinaryIO, requests: "queue.SimpleQueue[bytes]") -> None:
    """Ends the process once nobody is asking, even in the middle of a battle that hangs."""
    for line in source:
        requests.put(line)
    os._exit(0)


def main(kind: str, argument: str = "") -> None:
    # Whatever the engine prints, from Python or native code, goes to standard error.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(os.fdopen(os.dup(0), "rb"), requests), daemon=True).start()
    adapter, source = None, ""
    for line in iter(requests.get, b""):
        try:
            if adapter is None:
                adapter, source = load(kind, argument)
            reply = answer(adapter, source, json.loads(line))
            # An adapter that already holds JSON hands it over as bytes.
            data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        except Exception as error:
            text = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            data = json.dumps({"error": text[:2000], "traceback": traceback.format_exc()[-3000:]}).encode()
        replies.write(data)
        replies.write(b"\n")
        replies.flush()
