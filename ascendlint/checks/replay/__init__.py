"""Concrete execution of event programs: the source of witnesses, and the provers' oracle."""

from ascendlint.checks.replay.interpreter import Interpreter
from ascendlint.checks.replay.run import Run, replay
from ascendlint.checks.replay.spans import Span
from ascendlint.checks.replay.tracing import Trace, TraceEvent, trace

__all__ = ["Interpreter", "Run", "Span", "Trace", "TraceEvent", "replay", "trace"]
