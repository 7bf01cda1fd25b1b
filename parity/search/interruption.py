"""What a long search has to show when it is interrupted."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what had been found by then as `result`."""

    def __init__(self, result: object) -> None:
        super().__init__()
        self.result = result
