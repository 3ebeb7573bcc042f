"""The C++ partial evaluator: from an entry to its event program."""

from ascendlint.specialise.entry import Instance, specialise
from ascendlint.specialise.launches import Launch
from ascendlint.specialise.translation import Entry, Translation

__all__ = ["Entry", "Instance", "Launch", "Translation", "specialise"]
