"""A host is kept between edits only for as long as that cannot change a report."""

import halving
import pytest

from ascendlint.engine import analyse_file
from ascendlint.launch.running import OperatorHost
from ascendlint.settings import Settings


@pytest.fixture
def paths(write):
    return tuple(map(str, halving.write_operator(write, halving.OVERRUNNING_HOST)))


def summary(report):
    findings = [(x.rule, x.position, x.notes) for x in report.findings]
    return findings, report.units[0].launches, report.probed


def edited(kernel, others=()):
    overlay = {kernel: halving.KERNEL + "// An edit.\n", **dict(others)}
    return summary(analyse_file(kernel, Settings(overlay=overlay)))


def test_an_edit_of_the_kernel_gives_the_same_report_and_runs_no_host(paths, monkeypatch):
    fresh = summary(analyse_file(paths[0], Settings()))
    assert fresh[0] and edited(paths[0]) == fresh
    monkeypatch.delattr(OperatorHost, "launch")
    assert edited(paths[0]) == fresh


def test_unsaved_text_of_the_host_counts_until_it_is_dropped(paths):
    kernel, host = paths
    assert edited(kernel)[0]
    assert not edited(kernel, {host: halving.HOST})[0]
    assert edited(kernel)[0]


def test_a_host_that_is_saved_between_edits_is_read_again(paths, write):
    assert edited(paths[0])[0]
    write(halving.HOST_PATH, halving.HOST)
    assert not edited(paths[0])[0]
