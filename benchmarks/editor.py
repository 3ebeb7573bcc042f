"""How long the language server takes to answer an edit."""

from __future__ import annotations

import json
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import measure

_EDITS = 7


def _send(to: IO[bytes], method: str, params: Any, **more: Any) -> None:
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    to.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    to.flush()


def _receive(source: IO[bytes]) -> dict[str, Any]:
    length = 0
    while line := source.readline().strip():
        if line.lower().startswith(b"content-length:"):
            length = int(line.partition(b":")[2])
    return dict(json.loads(source.read(length)))


def _await_diagnostics(source: IO[bytes], version: int) -> None:
    """Those of the edited text. A check also publishes them for headers, which have no version."""
    while _receive(source).get("params", {}).get("version") != version:
        pass


def answer_seconds(kernel: Path, root: Path, options: Sequence[str]) -> float:
    """The median time by the clock from an edit to its diagnostics."""
    text, uri = kernel.read_text(encoding="utf-8"), kernel.resolve().as_uri()
    command, pipe = [*measure.LINT, "lsp", *options], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=root) as server:
        assert server.stdin and server.stdout
        _send(server.stdin, "initialize", {"processId": None, "capabilities": {}}, id=1)
        _receive(server.stdout)
        _send(server.stdin, "initialized", {})
        opened = {"uri": uri, "languageId": "cpp", "version": 0, "text": text}
        _send(server.stdin, "textDocument/didOpen", {"textDocument": opened})
        _await_diagnostics(server.stdout, 0)
        seconds = []
        for version in range(1, _EDITS + 1):
            change = {
                "textDocument": {"uri": uri, "version": version},
                "contentChanges": [{"text": f"{text}\nconstexpr int EDIT = {version};\n"}],
            }
            start = time.monotonic()
            _send(server.stdin, "textDocument/didChange", change)
            _await_diagnostics(server.stdout, version)
            seconds.append(time.monotonic() - start)
        server.terminate()
    return statistics.median(seconds)
