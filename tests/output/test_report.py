"""The HTML report, as a real browser draws it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import halving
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


def data_of(page):
    return json.loads(re.search('id="data">(.*)</script>', page.read_text("utf-8"))[1])


def work_of(run):
    return [event for event in run["events"] if event["kind"] == "work"]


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
    work = work_of(data_of(tmp_path / "k.html")["runs"][0])
    assert [event["name"] for event in work] == ["DataCopy ×n", "Muls", "DataCopy"]
    assert work[0]["bytes"][1]["text"] == "writes `in`: UB 0..1024"


def test_stated_call_is_drawn_with_both_ends_of_a_long_loop(write, cli, tmp_path):
    kernel, _ = halving.write_operator(write)
    assert cli("report", kernel, "--shape", "x=4000000004").status == 0
    [run] = data_of(tmp_path / "halve.html")["runs"]
    assert "x = float[4000000004], in block 0 of 4" in run["label"]
    loads = [x["bytes"][0]["text"] for x in work_of(run)[::3]]
    assert loads[0] == "reads `src`: GM 0..1024"
    assert loads[-1] == "reads `src`: GM 4000000000..4000000004"
    assert [x["kind"] for x in run["events"]].count("gap") == 1
    assert "left out" in run["note"] and not any(x["stuck"] for x in run["events"])


def test_operator_is_drawn_on_a_launch_with_no_call_stated(write, cli, tmp_path):
    kernel, _ = halving.write_operator(write)
    assert cli("report", kernel, "--lang", "zh").status == 0
    [run] = data_of(tmp_path / "halve.html")["runs"]
    assert re.match(r"主机侧对此调用的启动：x = float\[.*\]，block 0（共 4 个）", run["note"])


def test_finding_is_drawn_in_the_block_and_iteration_that_fail(write, cli, tmp_path):
    kernel, _ = halving.write_operator(write, halving.OVERRUNNING_HOST)
    cli("report", kernel, "--shape", "x=1100")
    data = data_of(tmp_path / "halve.html")
    run = data["runs"][data["findings"][0]["run"]]
    assert run["label"].startswith("mem/global-extent") and "block 1 of 4" in run["label"]
    [marked] = run["marked"]
    assert run["events"][marked]["bytes"][0]["text"] == "reads `src`: GM 4096..5120"


def test_finding_in_a_launch_by_main_is_drawn_on_it(write, cli, tmp_path):
    main = """int main() {
        uint8_t *x, *y;
        aclrtMalloc((void**)&x, 2048, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMalloc((void**)&y, 3072, ACL_MEM_MALLOC_HUGE_FIRST);
        twice<<<3, nullptr, nullptr>>>(x, y);
    }"""
    write("k.asc", '#include "acl/acl.h"\n' + CLEAN + main)
    cli("report", "k.asc")
    failing, plain = data_of(tmp_path / "k.html")["runs"]
    assert failing["label"].endswith("in block 2 of 3") and plain["label"].endswith("block 0 of 3")
    [marked] = failing["marked"]
    assert failing["events"][marked]["bytes"][0]["text"] == "reads `src`: GM 2048..3072"


def test_call_that_the_host_refuses_is_not_drawn_as_another(write, cli, tmp_path):
    kernel, _ = halving.write_operator(write)
    status, _, err = cli("report", kernel, "--shape", "x=0")
    assert status == 2 and "the host refuses the call" in err
    assert not (tmp_path / "halve.html").exists()


def test_only_synchronisation_orders_two_pipes():
    boxes = [Box("aiv", "MTE2", 10), Box("aiv", "V", 20), Box("aiv", "ALL", 1), Box("aic", "M", 5)]
    assert left_edges(boxes, []) == [0, 0, 20 + GAP, 0]
    assert left_edges(boxes, [(0, 1), (1, 3)]) == [0, 10 + GAP, 30 + 2 * GAP, 30 + 2 * GAP]


def test_deadlock_is_still_laid_out():
    boxes = [Box(core, "S", 10) for core in ("a", "a", "b", "b")]
    assert left_edges(boxes, [(1, 2), (3, 0)]) == [step * (10 + GAP) for step in range(4)]
