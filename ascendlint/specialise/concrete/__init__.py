"""The evaluator for host code, where every value is known and only one path is taken.

It shares names, types, templates and overloads with the partial evaluator, and replaces the rest:
control flow simply happens, undefined behaviour is a `Fault`, and whatever is not understood
raises `NotUnderstood` as soon as the run depends on it.
"""

from ascendlint.specialise.concrete.evaluator import Concrete, Linker
from ascendlint.specialise.concrete.trace import Fault, Trace

__all__ = ["Concrete", "Fault", "Linker", "Trace"]
