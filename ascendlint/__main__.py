"""`python -m ascendlint` is the `ascendlint` command."""

import sys

from ascendlint.cli import main

if __name__ == "__main__":
    sys.exit(main())
