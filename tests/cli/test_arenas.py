"""The compiled build's allocator, which only the command's own process uses."""

import subprocess
import sys

# It fills and frees many arenas, some of which were mapped before the switch.
SCRIPT = """
from contextlib import suppress
early = [str(number) for number in range(200_000)]
with suppress(ImportError):
    from ascendlint.arenas import use_huge_pages
    use_huge_pages()
    use_huge_pages()
for _ in range(3):
    early = [(int(number), str(number)) for number in range(len(early))]
print(sum(number == int(text) for number, text in early))
"""


def test_objects_survive_the_change_of_allocator(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout.split()) == (0, [b"200000"])
