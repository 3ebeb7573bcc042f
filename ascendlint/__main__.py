"""`python -m ascendlint` is the `ascendlint` command."""

from ascendlint.cli import run

if __name__ == "__main__":
    run()
