"""From a candidate to its verdict. See docs/proofs.md.

A check describes a fault as a `Candidate`, which has no severity, and says what it has learnt
about the inputs that bring it about. `decide` then makes the error, the warning, the obligation or
the undecided check. As in Infer's Pulse, a fault is *latent* while some sensible input avoids it,
and *manifest* when none does.
"""

from ascendlint.findings import ORDERING_FAMILIES, Finding, Insertion, Related
from ascendlint.triage.candidates import Avoidable, Candidate, Evidence, Open
from ascendlint.triage.caveats import Caveat, is_advisory
from ascendlint.triage.verdicts import as_warning, decide, is_error, with_caveat

__all__ = [
    "ORDERING_FAMILIES",
    "Avoidable",
    "Candidate",
    "Caveat",
    "Evidence",
    "Finding",
    "Insertion",
    "Open",
    "Related",
    "as_warning",
    "decide",
    "is_advisory",
    "is_error",
    "with_caveat",
]
