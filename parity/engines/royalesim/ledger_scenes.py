"""The plays of the scenes that tell royalesim's settings apart. `make scenes` finds them again."""

from pathlib import Path

PATH = Path(__file__).with_name("scenes.jsonl")
