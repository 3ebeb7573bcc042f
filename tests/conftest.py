import json
from pathlib import Path
from typing import NamedTuple

import pytest

from ascendlint.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rules(self):
        return [finding["rule"] for finding in self.json["findings"]]


@pytest.fixture(autouse=True, scope="session")
def own_environment(tmp_path_factory):
    """No test sees the user's cache, language or colour settings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASCENDLINT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ASCENDLINT_LANG", "en")
        for name in ("FORCE_COLOR", "NO_COLOR", "GITHUB_WORKSPACE", "CI_PROJECT_DIR"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into an empty project, which is also the working folder."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = Path(tmp_path, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli(capfdbinary):
    """Runs the command in this process."""

    def cli(*arguments):
        status = main(list(map(str, arguments)))
        out, err = capfdbinary.readouterr()
        return Outcome(status, out.decode(errors="surrogateescape"), err.decode())

    return cli
