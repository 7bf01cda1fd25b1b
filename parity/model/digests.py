"""Digests, and the canonical JSON that they are taken of."""

import hashlib
from typing import Any

import msgspec


def digest(*parts: bytes) -> str:
    """The first 16 hex digits of the SHA-256 of the parts, each preceded by its length."""
    state = hashlib.sha256()
    for part in parts:
        state.update(len(part).to_bytes(8, "big"))
        state.update(part)
    return state.hexdigest()[:16]


def compact_json(value: Any) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def pretty_json(value: Any) -> bytes:
    return msgspec.json.format(compact_json(value), indent=1) + b"\n"


def digest_of(*values: Any) -> str:
    return digest(compact_json(values))
