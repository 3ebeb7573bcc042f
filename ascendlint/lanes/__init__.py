"""What each operation does to each lane, written once for numbers and for provenance.

`execution` runs the cores of a launch on the machine's interpreter, and hands each operation to
the function that gives its meaning. Those functions only move `Vector`s and ask a `Domain` to
compute. `Numbers` computes real values, and `Provenance` records where each value came from.

Importing any module of this package loads NumPy.
"""
