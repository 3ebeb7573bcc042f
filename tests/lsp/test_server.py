"""The server as an editor meets it, through a real client over stdio."""

import asyncio
import json
import re
import subprocess
import sys
import time

import halving
import pytest
import pytest_lsp
from lsprotocol import types as lsp
from pytest_lsp import ClientServerConfig, LanguageClient
from samples import CLEAN, COMPUTE, HEADER, LOAD_LINE, RACE, RACE_LINE, RACY, RACY_HEADER, including

from ascendlint.cli import main
from ascendlint.driver.options import Options
from ascendlint.lsp import calls, jobs, server
from ascendlint.lsp.runner import Runner

pytestmark = pytest.mark.asyncio(loop_scope="module")
PATIENCE = 120  # Seconds before a silent server counts as hung.


@pytest_lsp.fixture(
    scope="module",
    loop_scope="module",
    config=ClientServerConfig(server_command=[sys.executable, "-m", "ascendlint", "lsp"]),
)
async def client(lsp_client: LanguageClient):
    general = lsp.GeneralClientCapabilities(position_encodings=["utf-8", "utf-16"])
    capabilities = lsp.ClientCapabilities(general=general)
    started = await lsp_client.initialize_session(lsp.InitializeParams(capabilities))
    assert started.capabilities.position_encoding == "utf-16"
    yield
    await lsp_client.shutdown_session()


class Document:
    def __init__(self, client, path, text):
        self.client, self.uri, self.text, self.version = client, path.as_uri(), text, 1
        self.id = lsp.TextDocumentIdentifier(self.uri)
        item = lsp.TextDocumentItem(self.uri, "cpp", 1, text)
        client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))

    def change(self, text):
        self.text, self.version = text, self.version + 1
        self.client.diagnostics.pop(self.uri, None)
        self.client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(
                lsp.VersionedTextDocumentIdentifier(self.version, self.uri),
                [lsp.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def close(self):
        self.client.diagnostics.pop(self.uri, None)
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.id))

    def at(self, word):
        lines = self.text[: self.text.index(word) + 2].split("\n")
        return lsp.Position(len(lines) - 1, len(lines[-1]))

    async def diagnostics(self):
        while self.uri not in self.client.diagnostics:
            published = self.client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
            await asyncio.wait_for(published, PATIENCE)
        return list(self.client.diagnostics[self.uri])

    async def diagnostics_with(self, *rules):
        """Waits until the document has diagnostics of just these rules."""
        deadline = time.monotonic() + PATIENCE
        while True:
            found = list(self.client.diagnostics.get(self.uri, ()))
            if tuple(x.code for x in found) == rules:
                return found
            assert time.monotonic() < deadline, found
            await asyncio.sleep(0.05)


async def test_unsaved_text_is_checked_and_columns_are_utf16(client, write):
    typed = RACY.replace(COMPUTE, "/* 乘😀 */ " + COMPUTE.lstrip())
    document = Document(client, write("核 k.cpp", CLEAN), typed)
    [race] = await document.diagnostics()
    assert (race.code, race.severity) == (RACE, lsp.DiagnosticSeverity.Error)
    assert race.range == lsp.Range(lsp.Position(RACE_LINE - 1, 10), lsp.Position(RACE_LINE - 1, 14))
    assert LOAD_LINE - 1 in [r.location.range.start.line for r in race.related_information]
    for text in (RACY[:400], RACY, CLEAN):  # Only the last is answered.
        document.change(text)
    assert await document.diagnostics() == []


async def test_header_is_checked_through_its_kernel_until_closed(client, write):
    write("k.cpp", including("twice.h"))
    header = Document(client, write("twice.h", HEADER), RACY_HEADER)
    assert [found.code for found in await header.diagnostics()] == [RACE]
    header.close()
    assert await header.diagnostics() == []


async def test_quick_fix_repairs_the_race(client, write):
    document = Document(client, write("k.cpp", ""), RACY)
    [race] = await document.diagnostics()
    repair, ignore = await client.text_document_code_action_async(
        lsp.CodeActionParams(document.id, race.range, lsp.CodeActionContext([race]))
    )
    assert "ascendlint: ignore" in ignore.edit.changes[document.uri][0].new_text
    lines = RACY.splitlines(keepends=True)
    for edit in reversed(repair.edit.changes[document.uri]):
        lines[edit.range.start.line : edit.range.end.line] = [edit.new_text]
    document.change("".join(lines))
    assert await document.diagnostics() == []


async def test_hover_and_the_way_from_a_set_to_its_wait(client, write):
    document = Document(client, write("k.cpp", ""), CLEAN)
    hover = await client.text_document_hover_async(
        lsp.HoverParams(document.id, document.at("DataCopy(in"))
    )
    assert "MTE2" in hover.contents.value and "1024" in hover.contents.value
    for start, end in (("Set", "Wait"), ("Wait", "Set")):
        [partner] = await client.text_document_definition_async(
            lsp.DefinitionParams(document.id, document.at(start + "Flag<HardEvent::V_MTE3"))
        )
        assert partner.range.start.line == document.at(end + "Flag<HardEvent::V_MTE3").line
    elsewhere = lsp.HoverParams(document.id, document.at("using"))
    assert await client.text_document_hover_async(elsewhere) is None


async def hover_at(document, word):
    params = lsp.HoverParams(document.id, document.at(word))
    return (await document.client.text_document_hover_async(params)).contents.value


async def test_hover_gives_the_numbers_of_a_launch_and_follows_the_unsaved_host(client, write):
    kernel_path, host_path = halving.write_operator(write)
    write("ascendlint.toml", 'tiling = "calls.json"\n')
    write("calls.json", json.dumps({"version": 1, "cases": [{"inputs": [{"shape": [400]}]}]}))
    kernel = Document(client, kernel_path, halving.KERNEL)
    assert (await hover_at(kernel, "DataCopyPad(tile")).split("\n") == [
        "**`DataCopyPad`** runs on MTE2",
        "- reads `src` in GM: `400` bytes, from byte `0`",
        "- writes `tile` in UB: `416` bytes, from byte `0`",  # Padded to 32 bytes.
        "",
        "Its first run with `x = float[400]`, in block 0 of 4",
    ]
    host = Document(client, host_path, halving.HOST.replace("(length + 3) / 4", "length / 2"))
    assert await host.diagnostics() == []
    text = await hover_at(kernel, "DataCopyPad(tile")
    assert "`800` bytes" in text and text.endswith("block 0 of 2")
    host.close()
    kernel.close()


async def test_hover_finds_a_launch_that_makes_a_rare_call(write):
    path, _ = halving.write_operator(write)
    tail = "        if (count < 256) { Adds(tile, tile, 0.0f, count); }\n        Muls("
    overlay = {str(path): halving.KERNEL.replace("        Muls(", tail)}
    setup = jobs.Setup(Options(), None, True, "zh")
    found = calls.calls_in(setup, str(path), [str(path)], overlay)
    [text] = [call.description for call in found if "Adds" in call.description]
    assert 0 < int(re.search(r"`(\d+)` 字节", text)[1]) < 1024
    assert "调用为 `x = float[" in text


async def test_hover_without_a_host_leaves_long_formulas_out(client, write):
    steps = "".join(f"    n = n % {x} == 1 ? n / {x} : n + rows;\n" for x in range(3, 9))
    text = CLEAN.replace("GM_ADDR y)", "GM_ADDR y, uint32_t rows)").replace(
        "(x, y)", "(x, y, rows)"
    )
    text = text.replace("    DataCopy(in, src,", f"uint32_t n = rows;\n{steps}DataCopy(in, src[n],")
    text = text.replace("DataCopy(dst,", "DataCopy(dst[rows],")
    document = Document(client, write("k.cpp", ""), text)
    assert "- reads `src` in GM: `1024` bytes\n" in await hover_at(document, "DataCopy(in")
    assert "rows * 4" in await hover_at(document, "DataCopy(dst")


async def test_hover_gives_no_size_where_data_chooses_the_bytes(client, write):
    gather = "    Gather(out, in, LocalTensor<uint32_t>(TPosition::VECCALC, 2048, 256), 0, 64);\n"
    document = Document(client, write("k.cpp", ""), CLEAN.replace(COMPUTE, gather))
    text = await hover_at(document, "Gather")
    assert "reads `in` in UB: from byte `0`" in text and "writes `out` in UB: `256` bytes" in text


async def test_edit_to_an_unsaved_host_checks_its_launches(client, write):
    kernel_path, host_path = halving.write_operator(write)
    kernel, host = Document(client, kernel_path, halving.KERNEL), Document(client, host_path, "")
    host.change(halving.DIVIDING_HOST)
    [fault] = await host.diagnostics_with("launch/division-by-zero")
    assert fault.severity == lsp.DiagnosticSeverity.Error
    assert fault.range.start.line == host.at("length / 4096").line
    host.change(halving.OVERRUNNING_HOST)
    [overrun] = await kernel.diagnostics_with("mem/global-extent")
    assert "happens with: x = float[" in overrun.message
    assert host.uri in [other.location.uri for other in overrun.related_information]
    host.close()
    assert await kernel.diagnostics_with() == await host.diagnostics_with() == []


async def test_report_request_draws_unsaved_text_or_says_why_not(client, write):
    async def report(uri):
        return await client.protocol.send_request_async(server.REPORT, {"uri": uri})

    document = Document(client, write("k.cpp", CLEAN), RACY)
    assert f"error[{RACE}]" in (await report(document.uri)).html
    document.change("int main() {}")
    assert "k.cpp" in (await report(document.uri)).error
    assert "`uri`" in (await report("untitled:1")).error


@pytest.mark.skipif(sys.version_info < (3, 11), reason="PYTHONSAFEPATH is new in Python 3.11")
async def test_workers_import_nothing_from_the_project(write, monkeypatch):
    write("multiprocessing.py", "raise SystemExit(3)")
    monkeypatch.setenv("PYTHONSAFEPATH", "")
    monkeypatch.setattr(server.Session, "run", lambda self: 0)
    assert main(["lsp"]) == 0
    runner = Runner()
    assert await asyncio.wait_for(runner.call(abs, -2), PATIENCE) == 2
    runner.stop()


async def test_faulty_configuration_is_a_diagnostic(client, write):
    write("ascendlint.toml", "arhc = 1\n")
    [problem] = await Document(client, write("k.cpp", ""), CLEAN).diagnostics()
    assert "unknown key `arhc`" in problem.message


async def test_host_file_is_checked_through_its_kernels(write):
    kernel = write("twice/op_kernel/twice.cpp", RACY)
    host = str(write("twice/op_host/tiling.cpp", ""))
    setup = jobs.Setup(Options(), None, True, "en")
    diagnosis = jobs.diagnose(setup, host, None, {host: "// Unsaved.\n"})
    assert diagnosis.kernels == [str(kernel)]
    assert [found["code"] for found in diagnosis.diagnostics[str(kernel)]] == [RACE]


@pytest.mark.parametrize(("requests", "status"), [(["shutdown"], 0), ([], 1)])
async def test_exit_status_says_whether_it_was_shut_down(requests, status):
    messages = [{"id": 0, "method": "initialize", "params": {"capabilities": {}}}]
    messages += [*({"id": 1, "method": name} for name in requests), {"method": "exit"}]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    text = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    command = [sys.executable, "-m", "ascendlint", "lsp"]
    done = subprocess.run(command, input=text.encode(), capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (status, b"")


async def test_cancelled_job_does_not_hold_up_the_next():
    runner = Runner()
    stale = asyncio.ensure_future(runner.call(time.sleep, 3600))
    await asyncio.sleep(0)
    stale.cancel()
    assert await asyncio.wait_for(runner.call(abs, -2), PATIENCE) == 2
    runner.stop()


async def test_only_typing_or_a_slow_document_makes_a_check_wait(monkeypatch):
    pauses = []

    async def check(self, first, pause):
        pauses.append(pause)
        await asyncio.sleep(3600 if len(pauses) == 3 else 0)

    monkeypatch.setattr(server.Session, "_check_stale", check)
    session = server.Session(None)
    session._quick.add("quick.cpp")
    for path in ("slow.cpp", "quick.cpp", "quick.cpp", "quick.cpp"):
        session._recheck(path)
        await asyncio.wait([session._checking], timeout=0 if len(pauses) == 2 else PATIENCE)
    assert pauses == [server.PAUSE_SECONDS, 0, 0, server.PAUSE_SECONDS]
