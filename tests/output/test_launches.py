"""How launches are shown."""

from ascendlint.findings import FileReport, Finding, Severity, Status, UnitReport
from ascendlint.messages import msg
from ascendlint.output import View
from ascendlint.output.language import Translator
from ascendlint.output.prose import explanation
from ascendlint.output.structured import as_json
from ascendlint.output.terminal import plain
from ascendlint.output.text import text_lines
from ascendlint.positions import Position
from ascendlint.results import Results


def shown(findings=(), verbose=False, **unit):
    report = FileReport("k.cpp", [UnitReport("k.cpp", "k", "2201", Status.COMPLETE, **unit)])
    return plain(text_lines(Results(list(findings), [report]), View(verbose=verbose)))


def test_summary_counts_launches_and_verbose_says_why_there_were_none():
    assert "12 launches run." in shown(launches=12)
    assert "launch" not in shown(no_launch="it has no host")
    assert "k: no launch: it has no host" in shown(verbose=True, no_launch="it has no host")
    assert "no launch: it refuses" in shown(has_host=True, no_launch="it refuses")


def test_headed_notes_close_a_finding_in_every_format():
    notes = ("..##..", msg("happens with: {0}", "x = float[3, 8]"), "the host sends: 48 blocks")
    finding = Finding("mem/bounds", Severity.ERROR, "m", Position("k.cpp", 1, 1), notes=notes)
    assert f"   | {notes[0]}\n   = {notes[1]}\n   = {notes[2]}\n" in shown([finding])
    assert explanation(finding, View().say).split("\n") == ["m", *notes[1:]]
    say = Translator("zh")
    assert explanation(say.finding(finding), say).split("\n")[1] == "触发条件: x = float[3, 8]"


def test_command_is_quoted_and_relative_to_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = (str(tmp_path / "my op"), "--shape", "x=float:3,8")
    finding = Finding("mem/bounds", Severity.ERROR, "m", Position("k.cpp", 1, 1), command=command)
    line = "ascendlint 'my op' --shape x=float:3,8"
    assert f"   = again: {line}\n" in shown([finding])
    assert f'"again": "{line}"' in as_json(Results([finding]), View())
