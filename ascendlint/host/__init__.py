"""What an operator's own tiling function can send to its kernel.

The evaluator runs the function on unknown shapes and attributes. Whatever it cannot follow may do
anything, so the answer "never" is safe to act on, and "perhaps" says nothing.
"""

from ascendlint.host.sending import Sending, read_sending

__all__ = ["Sending", "read_sending"]
