"""Tells a recording that royalesim or RoyaleGym made by the client version that it states."""

from parity.model.script import Build, Origin

ENGINE_NAMES = ("royalesim", "royalegym")


def origin_of(client: str | None, stated: Origin | None = None) -> tuple[Origin, Build | None]:
    """Who made a recording, and the engine's build where its client version names one."""
    name, _, version = (client or "").strip().partition(" ")
    if name.lower().startswith(ENGINE_NAMES):
        known = name.lower() == "royalesim" and bool(version)
        return "engine", Build("royalesim", version.strip()) if known else None
    return stated or "client", None
