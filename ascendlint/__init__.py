"""A static verifier and linter for Ascend C kernels.

The supported interface is the `ascendlint` command. Of the Python names, only those in
`__all__` are public; every module below this one may change between releases.
"""

__version__ = "0.1.0"

__all__ = ["__version__"]
