"""Analyses files in worker processes that can be stopped at once, and that may die alone."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ascendlint.errors import InputError
from ascendlint.findings import FileReport
from ascendlint.messages import msg, series
from ascendlint.results import Problem
from ascendlint.settings import Settings

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = tuple[str, Settings]
Answer = FileReport | Problem
JOBS_PER_WORKER = 200  # Then it is replaced, which returns its memory.
TICK_SECONDS = 0.25
IDLE_SECONDS = 2.0  # Without a new job, after which a worker tidies up.


class WorkerDied(Exception):
    """The message says how."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def analyse(path: str, settings: Settings) -> Answer:
    """One file's report, or why there is none."""
    try:
        from ascendlint.engine import analyse_file

        return analyse_file(path, settings)
    except InputError as error:
        return Problem(path, str(error))
    except Exception as error:
        import traceback

        if os.environ.get("ASCENDLINT_DEBUG"):
            raise
        return Problem(path, msg("internal fault: {0}", repr(error)), traceback.format_exc())


class Worker:
    """A process that calls module-level functions on request, one at a time."""

    def __init__(self, start_method: str | None = None) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context(start_method)
        self.connection: Connection
        self.connection, theirs = context.Pipe()
        self.served = 0
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def submit(self, function: Callable[..., object], *arguments: object) -> None:
        self.served += 1
        with suppress(OSError):  # `receive` reports the death.
            self.connection.send((function, arguments))

    def receive(self) -> Any:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self._process.join()
            code = self._process.exitcode
            how = msg("by signal {0}", -code) if code < 0 else msg("with status {0}", code)
            advice = msg("out of memory? try fewer --jobs") if code == -9 else ""
            death = msg("the analysis process ended {0}", how)
            raise WorkerDied(series("{0} ({1})", (death, advice))) from None

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(connection: Connection) -> None:
    import multiprocessing
    import threading

    from ascendlint.engine import runtime

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    sys.stdout = sys.stderr  # Standard output carries the parent's results.
    threading.Thread(target=follow_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = connection.recv()
            connection.send(function(*arguments))
            if not connection.poll(IDLE_SECONDS):
                runtime.use_pause()


def analyse_all(
    jobs: Sequence[Job], processes: int, tick: Callable[[], None] = lambda: None
) -> Iterator[tuple[Job, Answer]]:
    """Answers in the order that they are ready. `tick` is called while waiting for them."""
    if processes == 1 or len(jobs) <= 1:
        yield from ((job, analyse(*job)) for job in jobs)
        return
    from multiprocessing.connection import wait

    waiting = list(reversed(jobs))
    idle: list[Worker] = []
    busy: dict[Worker, Job] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                worker = idle.pop() if idle else Worker()
                busy[worker] = waiting.pop()
                worker.submit(analyse, *busy[worker])
            ready = wait([worker.connection for worker in busy], TICK_SECONDS)
            tick()
            for worker in [worker for worker in busy if worker.connection in ready]:
                try:
                    answer, reusable = worker.receive(), worker.served < JOBS_PER_WORKER
                except WorkerDied as death:
                    answer, reusable = Problem(busy[worker][0], str(death)), False
                if reusable:
                    idle.append(worker)
                else:
                    worker.stop()
                yield busy.pop(worker), answer
    finally:
        for worker in (*idle, *busy):
            worker.stop()
