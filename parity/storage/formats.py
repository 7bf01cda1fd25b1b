"""The check that a stored file is in a version of its format that this release reads."""

from parity.model.errors import RecordingError


def check_format(found: object, expected: str, where: object) -> None:
    if found != expected:
        raise RecordingError(f"{where} has the format {str(found)[:60]!r}; this release reads {expected!r}")
