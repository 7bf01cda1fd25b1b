"""The adapter for royalesim, which runs in the engine's process.

It is loaded by path into a contributor's interpreter, so it uses royalesim and the standard library of
Python 3.10 alone, and its modules import each other relatively.
"""
