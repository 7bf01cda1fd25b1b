"""Who can have dealt a hit. No table says so, and one model works it out for the builder and the diagnosis.

A Giant loses 311 hp. The model narrows down who took them, in three steps over the cards' weapons (`arming`):

1. `reach`: a Knight, a Wizard and a tower came near enough, lately enough.
2. `threats`: the Knight and the tower aim at the Giant, and their hits are due. The Wizard aims elsewhere.
3. `blows`: the Knight's 202 and the tower's 109 add up to 311.

The builder stops after the first step where it must be sure that nothing on the board explains a loss.
"""
