"""A kernel's contract: what the host must keep, made short enough to read and to test."""

from ascendlint.checks.contract.conditions import Contract, contract_of
from ascendlint.checks.contract.formats import FORMATS, render

__all__ = ["FORMATS", "Contract", "contract_of", "render"]
