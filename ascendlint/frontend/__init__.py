"""From source files to the syntax that the evaluator runs.

Files are decoded and preprocessed, cut into declarations by their brackets, and parsed one at a
time when a name is looked up. Names are imported on first use, so that `decoding` is cheap alone.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascendlint.frontend.macros import Capture
    from ascendlint.frontend.preprocessor import Missing, Resolver
    from ascendlint.frontend.sources import Annotation, Problem, forget_files
    from ascendlint.frontend.unit import (
        SourceUnit,
        parse_declarations,
        parse_expression,
        preprocess_text,
        read_unit,
    )

__all__ = [
    "Annotation",
    "Capture",
    "Missing",
    "Problem",
    "Resolver",
    "SourceUnit",
    "forget_files",
    "parse_declarations",
    "parse_expression",
    "preprocess_text",
    "read_unit",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(name)
        module = "sources" if name == "forget_files" else "unit"
        return getattr(import_module(f"{__name__}.{module}"), name)
