"""Where the data that ships with the package lives, and how its TOML is read."""

from __future__ import annotations

from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent
# A checkout keeps the data beside the package; a wheel carries it inside.
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
MODELS = _DATA / "models"
RULES = _DATA / "rules"


def parse_toml(text: str) -> dict[str, Any]:
    """Bad text raises a `ValueError`. The compiled `tomli` is three times as fast as `tomllib`."""
    import tomli

    return tomli.loads(text)
