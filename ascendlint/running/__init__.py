"""`ascendlint run`: executes one launch of an operator on NumPy arrays.

`plans` turns a stated call into a launch, a kernel variant and arrays. `execution` runs them and
collects the outputs, and `reference` compares those with the user's own function.
"""
