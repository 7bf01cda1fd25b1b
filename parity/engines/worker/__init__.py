"""Code that runs in the engine's process.

That may be a contributor's interpreter with nothing but their build in it, so this package uses
the standard library of Python 3.10 alone, and nothing else of `parity`.
"""
