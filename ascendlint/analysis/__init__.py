"""Proofs about an event program for all inputs, and the search for inputs where a proof fails.

`fixpoint` proves flags, queues and the order between pipes. `overlap` compares the bytes of two
accesses, and `pairing` proves that cross-core flags pair up. `preconditions` restates a check over
the inputs. `search` finds inputs for replay. Nothing here words a finding or gives a verdict.
"""
