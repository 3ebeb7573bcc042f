"""What the analysis of one file may spend.

Work is counted, never timed, so results are the same on every machine. One unit of work is about
a microsecond on the machine where the weights were measured.
"""

from __future__ import annotations

from ascendlint.records import record

STEP = 25  # One step of the evaluator.
TERM = 32  # A term that no earlier program had. It also holds most of a kilobyte.
STATEMENT = 600  # Checking one statement of an event program, at the least.
SOURCE_FILE = 300  # Preprocessing a file again, with other definitions.
DECLARATION = 4  # Entering a declaration into a new translation.
CALL = 3_000  # Putting a call through the host, beside its steps.
PROGRAM = 150_000  # Reading and running a `main`.
CANDIDATE = 30  # Considering a variant.

STEPS_PER_PROGRAM = 350_000


@record
class Budget:
    """Up to `ample`, every variant is checked; up to `usual`, those that reach new code; up to
    `most`, those without which a key, a data type or a template argument would go unseen."""

    ample: int = 500_000
    usual: int = 1_500_000
    most: int = 40_000_000
    spent: int = 0
    reserve: int = 0  # Beyond `most`, for variants with code that no other has.

    @classmethod
    def large(cls) -> Budget:
        """For `verify`, and for a tiling file, whose every case the user wants checked."""
        return cls(30_000_000, 60_000_000, 120_000_000)

    def limit(self, has_gaps: bool, reserve: int = 0) -> int:
        """`most` and the reserve, or less for a unit that can no longer be complete."""
        whole = self.most + reserve
        return whole * 2 // 5 if has_gaps else whole

    def for_checks(self, entries: int) -> Budget:
        """One entry's part for checking.

        What building took comes off everything but the checks of new code: it would be a waste to
        build code at length and then not look at it.
        """
        ample, usual = max(self.ample - self.spent // 2, 0), max(self.usual - self.spent // 2, 0)
        most = max(min(self.most, self.most * 3 // 2 - self.spent), self.most // 4)
        reserve = (self.most - most) // entries
        return Budget(ample // entries, usual // entries, most // entries, reserve=reserve)
