"""Inputs for replay, where there is no launch to take them from.

`explorer` looks for a run that shows a fault. `manifestation` then replays its `neighbours`, to
learn whether some sensible input avoids the fault.
"""
