"""What a check demands of a kernel's inputs.

`elimination` finds a sufficient condition, which becomes the obligation. `necessity` finds
necessary ones, which can show that no sensible input passes. `counterexamples` finds the witness.
"""
