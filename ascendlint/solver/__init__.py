"""The one door to Z3.

A question is tried against intervals, then against earlier models and a short concrete search, and
only then put to Z3, under a resource limit. A model is always confirmed by evaluating the question.
"""

from ascendlint.solver.models import Model
from ascendlint.solver.queries import Answer, Solver, conjuncts, relevant

__all__ = ["Answer", "Model", "Solver", "conjuncts", "relevant"]
