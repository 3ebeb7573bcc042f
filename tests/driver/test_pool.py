import os
import signal
import subprocess
import sys

import pytest

from ascendlint.driver import pool
from ascendlint.findings import FileReport
from ascendlint.results import Problem
from ascendlint.settings import Settings


def dies_on_b(path, settings):
    if path == "b":
        os._exit(7)
    return FileReport(path)


def test_a_worker_that_dies_costs_only_its_own_file(monkeypatch):
    import multiprocessing

    forked = multiprocessing.get_context("fork")
    monkeypatch.setattr(multiprocessing, "get_context", lambda method: forked)
    monkeypatch.setattr("ascendlint.engine.analyse_file", dies_on_b)
    jobs = [(name, Settings()) for name in "abcd"]
    answers = {job[0]: answer for job, answer in pool.analyse_all(jobs, 2)}
    assert answers.pop("b") == Problem("b", "the analysis process ended with status 7")
    assert answers == {name: FileReport(name) for name in "acd"}
    assert multiprocessing.active_children() == []


STALLED = """
import multiprocessing, os, sys, time
import ascendlint.cli, ascendlint.engine

def stall(path, settings):
    os.write(2, b"%d\\n" % os.getpid())
    time.sleep(600)

multiprocessing.set_start_method("fork")
ascendlint.engine.analyse_file = stall
sys.exit(ascendlint.cli.main(sys.argv[1:]))
"""


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_stops_every_process_without_a_traceback(write, jobs):
    files = [write(name, "") for name in ("a.cpp", "b.cpp")]
    run = subprocess.Popen(
        [sys.executable, "-c", STALLED, *files, f"--jobs={jobs}"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    workers = [int(run.stderr.readline()) for _ in range(jobs)]
    os.killpg(run.pid, signal.SIGINT)
    assert (run.stderr.read(), run.wait()) == ("Interrupted.\n", 130)
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)
