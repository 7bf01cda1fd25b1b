"""What there is to say of a play, in the words that the report, `explain` and the viewer share."""

from parity.model.results import PlayRow


def remarks(play: PlayRow) -> list[str]:
    point, settled = f"({play.x}, {play.y})", (play.settled or {}).items()
    said = [
        play.refused and f"refused: {play.refused}",
        play.moved and f"moved from {point} to {play.moved}",
        play.would_refuse and f"laid as recorded; the engine would refuse it: {play.would_refuse}",
        play.would_move and f"laid as recorded; the engine would move it from {point} to {play.would_move}",
        play.settled and "settled: " + ", ".join(f"{field} {a} to {b}" for field, (a, b) in settled),
        play.uncertain and f"uncertain: {play.uncertain}",
    ]
    return [str(remark) for remark in said if remark]
