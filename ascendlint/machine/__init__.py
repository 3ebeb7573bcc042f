"""Concrete execution of event programs: the source of witnesses, and the provers' oracle."""

from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.run import Run, replay
from ascendlint.machine.spans import Span
from ascendlint.machine.tracing import Trace, TraceEvent, trace

__all__ = ["Interpreter", "Run", "Span", "Trace", "TraceEvent", "replay", "trace"]
