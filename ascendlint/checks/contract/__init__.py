"""A kernel's contract: what the host must keep, made short enough to read and to test."""

from ascendlint.checks.contract.conditions import Condition, Contract, contract_of
from ascendlint.checks.contract.formats import FORMATS, render

__all__ = ["FORMATS", "Condition", "Contract", "contract_of", "render"]
