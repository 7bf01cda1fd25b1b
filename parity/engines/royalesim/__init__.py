"""All that knows royalesim: its adapter, its card tables, its releases and its file formats.

The rest of `parity` reaches it through `parity.engines.builtin`.
"""
