"""Engines: the worker that runs one, and the ways to launch it."""

BUILTIN = "royalesim"  # named here, so that `parity --help` can give it and import nothing of `builtin`
