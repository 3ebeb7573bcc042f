"""Where the data that ships with the package lives, and how its TOML is read."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent
# A checkout keeps the data beside the package; a wheel carries it inside.
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
MODELS = _DATA / "models"
RULES = _DATA / "rules"


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML on any supported Python. Bad text raises a `ValueError`."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    return tomllib.loads(text)
