"""Engines: the worker that runs one, and the ways to launch it."""
