"""Fit, mend and sweep: searches among an engine's settings.

A **candidate** is a value that a setting might have, such as `formation.LAYOUT="engine_grid"`. A **change** is one
candidate, or a few that work only together. It **acts** where the engine plays otherwise under it, and it is a
**mender** of a mistake whose frame it puts right. `chosen` is always the change that a search has made so far.

| To change | Read |
|---|---|
| what is tried | `candidates` |
| how one battle is played under a change, and where that acts | `replays`, `groups`, `effects` |
| how a board, and a whole battle, are judged | `boards`, `survey` |
| how work is spread over battles and cached | `battles` |
| what mends one mistake | `menders`, and `promising` where that finds nothing |
| which changes `fit` takes | `climb`, with `mistake_book` and `voting`; then `audit` |
| what the commands give | `fit`, `mending`, `sweep` |
"""
