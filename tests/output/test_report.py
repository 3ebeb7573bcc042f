"""The HTML report, as a real browser draws it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from samples import CLEAN, LOAD_LINE, RACE, RACE_LINE, RACY, commented

from ascendlint.output.report.layout import GAP, Box, left_edges

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync"
AWKWARD = "// </script><img src=x onerror=document.title='run'> <!-- $data"
CASES = Path(__file__).parents[2] / "fixtures" / "cases"

needs_browser = pytest.mark.skipif(BROWSER is None, reason="Chromium is not installed")


def drawn(page):
    """The page's body after its scripts have run, without the scripts."""
    flags = [*QUIET.split(), f"--user-data-dir={page.parent / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *flags, "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=180).stdout.decode()
    return re.sub(r"(?s)<(script|style).*?</\1>", "", dom)


@needs_browser
def test_race_is_marked_and_source_stays_text(write, cli, tmp_path):
    write("k.cpp", commented(RACY, AWKWARD))
    assert cli("report", "k.cpp").status == 0
    assert not re.search(r"""(src|href)=["']?(https?:|//)""", (tmp_path / "k.html").read_text())
    dom = drawn(tmp_path / "k.html")
    assert re.findall(r'class="lane">(\w+)<', dom) == ["S", "MTE2", "V", "MTE3"]
    assert f"error[{RACE}]" in dom
    assert [dom.count(f'class="{name}"') for name in ("race", "clash", "edge flag")] == [1, 1, 1]
    marked = re.findall(r'data-line="(\d+)" class="runs marked', dom)
    assert marked == [str(LOAD_LINE), str(RACE_LINE)]
    assert "&lt;/script&gt;&lt;img" in dom and "<img" not in dom and "<title>twice<" in dom


@needs_browser
def test_cores_meet_and_a_click_leads_to_the_source(write, cli, tmp_path):
    kernel = write("k.cpp", (CASES / "cube_to_vector.cpp").read_text())
    assert cli("report", "k.cpp", "--lang", "zh").status == 0
    click = """<script>[...document.querySelectorAll(".event")].find((event) =>
        event.textContent.includes("Mmad")).dispatchEvent(new Event("click"))</script>"""
    page = re.sub("<meta http-equiv.*", "", (tmp_path / "k.html").read_text(encoding="utf-8"))
    dom = drawn(write("clicked.html", page + click))
    assert 'class="edge cross"' in dom and "aic" in dom and "aiv" in dom and "片上内存" in dom
    [line] = re.findall(r'data-line="(\d+)" class="runs chosen"', dom)
    assert "Mmad" in kernel.read_text().splitlines()[int(line) - 1]


def test_input_that_the_kernel_lacks_is_refused(write, cli, tmp_path):
    write("k.cpp", CLEAN)
    status, _, err = cli("report", "k.cpp", "--input", "tiles=3")
    assert status == 2 and "no input `tiles`" in err
    assert not (tmp_path / "k.html").exists()


def test_repeats_share_a_box_until_a_wait_parts_them(write, cli, tmp_path):
    rows = "    for (int i = 0; i < 4; ++i) { DataCopy(in[i * 64], src[i * 64], 64); }\n"
    write("k.cpp", CLEAN.replace("    DataCopy(in, src, 256);\n", rows))
    cli("report", "k.cpp")
    embedded = re.search('id="data">(.*)</script>', (tmp_path / "k.html").read_text("utf-8"))
    work = [e for e in json.loads(embedded[1])["runs"][0]["events"] if e["kind"] == "work"]
    assert [event["name"] for event in work] == ["DataCopy ×n", "Muls", "DataCopy"]
    assert work[0]["bytes"][1]["text"] == "writes `in`: UB 0..1024"


def test_only_synchronisation_orders_two_pipes():
    boxes = [Box("aiv", "MTE2", 10), Box("aiv", "V", 20), Box("aiv", "ALL", 1), Box("aic", "M", 5)]
    assert left_edges(boxes, []) == [0, 0, 20 + GAP, 0]
    assert left_edges(boxes, [(0, 1), (1, 3)]) == [0, 10 + GAP, 30 + 2 * GAP, 30 + 2 * GAP]


def test_deadlock_is_still_laid_out():
    boxes = [Box(core, "S", 10) for core in ("a", "a", "b", "b")]
    assert left_edges(boxes, [(1, 2), (3, 0)]) == [step * (10 + GAP) for step in range(4)]
