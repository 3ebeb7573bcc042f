import subprocess
from dataclasses import replace

import pytest
from samples import COMPUTE, HEADER, LOAD_PAIR, RACY, RACY_HEADER, STORE_PAIR, including

from ascendlint.driver.config import Configuration
from ascendlint.driver.fix import Plan, plan_repairs
from ascendlint.driver.options import Options
from ascendlint.driver.run import Request, run
from ascendlint.errors import InputError
from ascendlint.findings import Insertion
from ascendlint.frontend.decoding import read_file


def test_fix_repairs_every_race_and_then_has_nothing_to_do(write, cli):
    kernel = write("k.cpp", RACY.replace(STORE_PAIR, ""))
    status, out, _ = cli("k.cpp", "--fix")
    assert status == 0 and "2 findings fixed" in out
    repaired = kernel.read_text()
    assert repaired.count("WaitFlag<HardEvent::") == 2
    assert cli("k.cpp", "--fix", "--require-proved").status == 0
    assert kernel.read_text() == repaired


def test_diff_changes_nothing_and_git_applies_it(write, cli):
    original = ("// 头文件\n" + RACY_HEADER).replace("\n", "\r\n").encode("gbk")
    header = write("my op/twice.h", original)
    write("my op/k.cpp", including("twice.h"))
    status, patch, err = cli("--diff")
    assert status == 1 and "would repair 1 of 1 finding" in err
    assert header.read_bytes() == original
    subprocess.run(["git", "apply"], input=patch.encode(errors="surrogateescape"), check=True)
    assert cli().status == 0


def test_fix_keeps_links_and_permissions(write, cli, tmp_path):
    real = write("real.txt", RACY)
    real.chmod(0o640)
    (tmp_path / "k.cpp").symlink_to(real)
    assert cli("k.cpp", "--fix").status == 0
    assert (tmp_path / "k.cpp").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == [".git", "k.cpp", "real.txt"]


@pytest.mark.parametrize(
    ("statements", "is_kept"),
    [
        (["PipeBarrier<PIPE_ALL>();"], True),
        (["PipeBarrier<PIPE_V>();"], False),  # The race stays.
        (["PipeBarrier<PIPE_ALL>();", "SetFlag<HardEvent::V_S>(0);"], False),  # A new finding.
        (["Absent(in);"], False),  # A gap hides the race.
    ],
)
@pytest.mark.parametrize("ignore", [(), ("flag",)])
def test_only_a_confirmed_repair_is_offered(write, monkeypatch, statements, is_kept, ignore):
    from ascendlint import engine

    def suggesting(path, settings, analyse=engine.analyse_file):
        report = analyse(path, settings)
        report.findings = [
            replace(
                f, repairs=((Insertion(f.position, tuple(statements)),),) * (f.family == "race")
            )
            for f in report.findings
        ]
        return report

    monkeypatch.setattr(engine, "analyse_file", suggesting)
    request = Request((str(write("k.cpp", RACY)),), Configuration(Options(ignore=ignore)))
    plan = plan_repairs(request, run(request))
    assert (plan.fixed, len(plan.texts)) == (is_kept, is_kept)


def test_repair_of_a_header_must_suit_its_other_kernels(write, cli):
    held = "#ifdef HOLDS\n    %sFlag<HardEvent::MTE2_V>(EVENT_ID0);\n#endif\n"
    write(
        "twice.h", HEADER.replace(LOAD_PAIR, held % "Set").replace(COMPUTE, COMPUTE + held % "Wait")
    )
    write("a.cpp", including("twice.h"))
    write("b.cpp", "#define HOLDS\n" + including("twice.h"))
    assert cli("a.cpp", "--fix", "-j1").status == 0
    assert cli("b.cpp").status == 0


def test_excluded_header_is_left_alone(write, cli):
    write("ascendlint.toml", 'exclude = ["vendor"]\n')
    header = write("vendor/twice.h", RACY_HEADER)
    write("k.cpp", including("vendor/twice.h"))
    assert cli("--fix").status == 1
    assert header.read_text() == RACY_HEADER


def test_file_saved_during_the_run_is_not_overwritten(write):
    path = write("k.cpp", "old")
    plan = Plan({str(path): read_file(path)}, {str(path): "repaired"}, 1)
    path.write_text("the user's new work")
    with pytest.raises(InputError, match="changed during the run"):
        plan.write()
    assert path.read_text() == "the user's new work"
