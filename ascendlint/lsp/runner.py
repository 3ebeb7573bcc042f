"""Runs jobs in a worker process, so that the server stays responsive and can drop stale work."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from ascendlint.driver.pool import JOBS_PER_WORKER, Worker

T = TypeVar("T")
# A cancelled job may finish for this long, since a new process must read every header again.
GRACE_SECONDS = 1.0
POLL_SECONDS = 0.005


class Runner:
    """One job at a time. A job that is cancelled and does not end soon has its process killed."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._turn = asyncio.Lock()

    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Raises `WorkerDied` if the job ends its process."""
        async with self._turn:
            # A fresh interpreter: forking would copy the locks that the server's threads hold.
            worker = self._worker = self._worker or Worker("spawn")
            worker.submit(function, *arguments)
            try:
                await _answered(worker)
                answer: T = worker.receive()
            except asyncio.CancelledError:
                await self._abandon(worker)
                raise
            except BaseException:
                self.stop()
                raise
            if worker.served >= JOBS_PER_WORKER:
                self.stop()
            return answer

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.stop()
        self._worker = None

    async def _abandon(self, worker: Worker) -> None:
        try:
            await asyncio.wait_for(_answered(worker), GRACE_SECONDS)
            worker.receive()
        except BaseException:  # Too slow, dead, or cancelled again: the caller re-raises.
            self.stop()


async def _answered(worker: Worker) -> None:
    while not worker.connection.poll():
        await asyncio.sleep(POLL_SECONDS)
