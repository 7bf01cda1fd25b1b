"""Measures a Clash Royale engine against recorded battles. The library is `parity.api`."""

__version__ = "0.3.0"
