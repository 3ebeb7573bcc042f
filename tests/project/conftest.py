import pytest

from ascendlint.project import tree


@pytest.fixture
def project(tmp_path):
    """Writes files into a fresh repository and returns its root."""

    def write(files):
        (tmp_path / ".git").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        tree.forget()
        return tmp_path

    return write
