"""The protocol's side of the language server: open documents, and what was published for them."""

from __future__ import annotations

import asyncio
import inspect
import os
import sys
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types as lsp
from lsprotocol.converters import get_converter
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path

from ascendlint.driver.pool import WorkerDied
from ascendlint.findings import Finding
from ascendlint.frontend.decoding import clean
from ascendlint.lsp import calls, jobs
from ascendlint.lsp.runner import GRACE_SECONDS, Runner
from ascendlint.messages import msg
from ascendlint.output import View
from ascendlint.output.diagnostics import diagnostics_by_path, location_of, point, range_of
from ascendlint.output.structured import Json
from ascendlint.positions import Position
from ascendlint.project.tree import HEADER_SUFFIXES, SOURCE_SUFFIXES
from ascendlint.results import Problem, Results
from ascendlint.version import __version__

T = TypeVar("T")
PAUSE_SECONDS = 0.25  # In typing, before a check starts.
REPORT = "ascendlint/report"  # Our own request. Its one parameter is a document's `uri`.
_CONVERTER = get_converter()


class _Utf16Protocol(LanguageServerProtocol):
    """Keeps to the one column encoding that every client has, and that clangd uses."""

    @lsp_method(lsp.INITIALIZE)
    def lsp_initialize(
        self, params: lsp.InitializeParams
    ) -> Generator[Any, Any, lsp.InitializeResult]:
        if params.capabilities.general is not None:
            params.capabilities.general.position_encodings = None
        result: lsp.InitializeResult = yield from super().lsp_initialize(params)
        return result


class Session:
    def __init__(self, setup: jobs.Setup) -> None:
        self._setup = setup
        self._server = LanguageServer(
            "ascendlint", __version__, lsp.TextDocumentSyncKind.Full, protocol_cls=_Utf16Protocol
        )
        self._texts: dict[str, str] = {}  # Of the open documents.
        self._uris: dict[str, str] = {}  # As the client spells them.
        self._versions: dict[str, int] = {}
        self._diagnoses: dict[str, jobs.Diagnosis] = {}
        self._stale: dict[str, bool] = {}  # True if the files on disk may have changed as well.
        self._quick: set[str] = set()  # The documents whose last check was.
        self._published: dict[str, list[Json]] = {}
        self._calls: dict[str, list[calls.Call]] = {}
        self._checker, self._answerer = Runner(), Runner()
        self._checking: asyncio.Task[None] | None = None
        self._was_shut_down = False

    def run(self) -> int:
        quick_fixes = lsp.CodeActionOptions(code_action_kinds=[lsp.CodeActionKind.QuickFix])
        features: list[tuple[str, Any, Any]] = [
            (lsp.INITIALIZE, None, self._initialize),
            (lsp.SHUTDOWN, None, self._shut_down),
            (lsp.TEXT_DOCUMENT_DID_OPEN, None, self._opened),
            (lsp.TEXT_DOCUMENT_DID_CHANGE, None, self._changed),
            (lsp.TEXT_DOCUMENT_DID_CLOSE, None, self._closed),
            (lsp.TEXT_DOCUMENT_DID_SAVE, None, self._disk_changed),
            (lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, None, self._disk_changed),
            (lsp.TEXT_DOCUMENT_HOVER, None, self._hover),
            (lsp.TEXT_DOCUMENT_DEFINITION, None, self._partners),
            (lsp.TEXT_DOCUMENT_REFERENCES, None, self._partners),
            (lsp.TEXT_DOCUMENT_CODE_ACTION, quick_fixes, self._actions),
            (REPORT, None, self._report),
        ]
        for method, options, handler in features:
            self._server.feature(method, options)(_as_function(handler))
        try:
            # pygls closes the stream that it is given, and the command still needs its own.
            self._server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
        finally:
            self._checker.stop()
            self._answerer.stop()
        return 0 if self._was_shut_down else 1

    def _initialize(self, params: lsp.InitializeParams) -> None:
        if (params.locale or "").lower().startswith("zh"):
            self._setup = replace(self._setup, language="zh")

    def _shut_down(self, params: None) -> None:
        self._was_shut_down = True
        if self._checking is not None:
            self._checking.cancel()

    # Diagnostics

    def _opened(self, params: lsp.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        path = _path_of(document.uri)
        if path.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES):
            self._texts[path], self._uris[path] = document.text, document.uri
            self._versions[path] = document.version
            self._published.pop(path, None)
            self._stale[path] = True
            self._recheck(path)

    def _changed(self, params: lsp.DidChangeTextDocumentParams) -> None:
        path = _path_of(params.text_document.uri)
        if path in self._texts:
            self._texts[path] = self._server.workspace.get_text_document(self._uris[path]).source
            self._versions[path] = params.text_document.version
            self._recheck(path)

    def _closed(self, params: lsp.DidCloseTextDocumentParams) -> None:
        path = _path_of(params.text_document.uri)
        if path in self._texts:
            for table in (self._texts, self._versions, self._diagnoses, self._stale):
                table.pop(path, None)
            self._publish()
            self._recheck(path)

    def _disk_changed(self, params: object) -> None:
        self._stale = dict.fromkeys(self._texts, True)
        self._recheck("")

    def _recheck(self, changed: str) -> None:
        """Drop the work in progress, and check what the changed file can affect."""
        for path in self._texts:
            known = self._diagnoses.get(path)
            if path == changed or (changed and known and known.reads(changed)):
                self._stale.setdefault(path, False)
        self._calls.clear()
        # A check that the next keystroke would abort costs the worker its parsed headers. So one
        # starts at once only if it is quick, and typing has not just overtaken another.
        is_typing = self._checking is not None and self._checking.cancel()
        pause = 0 if changed in self._quick and not is_typing else PAUSE_SECONDS
        self._checking = asyncio.ensure_future(self._check_stale(changed, pause))

    async def _check_stale(self, first: str, pause: float) -> None:
        await asyncio.sleep(pause)
        for path in sorted(self._stale, key=lambda path: path != first):
            known = self._diagnoses.get(path)
            kernels = known.kernels if known and known.kernels and not self._stale[path] else None
            start = time.monotonic()
            try:
                diagnosis = await self._checker.call(
                    jobs.diagnose, self._setup, path, kernels, self._overlay()
                )
            except WorkerDied as death:
                results = Results(problems=[Problem(path, str(death))])
                diagnosis = jobs.Diagnosis([], results, diagnostics_by_path(results, self._view()))
            is_quick = time.monotonic() - start < GRACE_SECONDS
            (self._quick.add if is_quick else self._quick.discard)(path)
            self._diagnoses[path] = diagnosis
            del self._stale[path]
            self._publish(path)

    def _publish(self, always: str | None = None) -> None:
        merged: dict[str, list[Json]] = {path: [] for path in self._published}
        if always is not None:
            merged[always] = []
        # What is out of date must not linger in a file that a newer check has covered.
        for owner, diagnosis in self._diagnoses.items():
            for path, diagnostics in diagnosis.diagnostics.items():
                if not (owner in self._stale and path == always):
                    listed = merged.setdefault(path, [])
                    listed += [found for found in diagnostics if found not in listed]
        for path, diagnostics in merged.items():
            if path == always or diagnostics != self._published.get(path, []):
                version = None if path in self._stale else self._versions.get(path)
                params = {"uri": self._uri_of(path), "diagnostics": diagnostics, "version": version}
                self._server.text_document_publish_diagnostics(
                    _typed(params, lsp.PublishDiagnosticsParams)
                )
        self._published = {path: found for path, found in merged.items() if found}

    # Requests

    async def _hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        call = await self._call_at(params)
        if call is None:
            return None
        contents = {"kind": "markdown", "value": call.description}
        return _typed(
            {"contents": contents, "range": range_of(call.position, self._view())}, lsp.Hover
        )

    async def _partners(self, params: lsp.DefinitionParams) -> list[lsp.Location] | None:
        """From a set to its waits, from an `EnQue` to its `DeQue`, and back."""
        call, view = await self._call_at(params), self._view()
        if call is None or not call.partners:
            return None
        return [_typed(location_of(place, view), lsp.Location) for place in call.partners]

    async def _call_at(self, params: lsp.HoverParams | lsp.DefinitionParams) -> calls.Call | None:
        path = _path_of(params.text_document.uri)
        diagnosis = await self._current_diagnosis(path)
        if diagnosis is None:
            return None
        overlay = self._overlay()
        found = self._calls.get(path)
        if found is None:
            found = []
            with suppress(WorkerDied):
                found = await self._answerer.call(
                    calls.calls_in, self._setup, path, diagnosis.kernels, overlay
                )
            if overlay != self._overlay():
                return None
            self._calls[path] = found
        source, line = self._view().texts[path], params.position.line + 1
        units = source.line(line).encode("utf-16-le")[: 2 * params.position.character]
        column = len(units.decode("utf-16-le", "ignore")) + 1
        return calls.call_at(found, source, Position(path, line, column))

    async def _actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        path = _path_of(params.text_document.uri)
        diagnosis = await self._current_diagnosis(path)
        if diagnosis is None:
            return []
        overlay, view, actions = self._overlay(), self._view(), []
        for finding in diagnosis.results.findings:
            place = finding.position
            in_range = params.range.start.line < place.line <= params.range.end.line + 1
            if place.path != path or not in_range:
                continue
            if finding.repairs:
                with suppress(WorkerDied):
                    arguments = (self._setup, diagnosis, finding, overlay)
                    if edits := await self._answerer.call(jobs.repair, *arguments):
                        title = msg("Add the synchronisation that repairs {0}", finding.rule)
                        actions.append(self._action(title, finding, edits, preferred=True))
            if not finding.rule.startswith("lint/"):
                edits = {path: [_ignore_comment(finding, view)]}
                actions.append(
                    self._action(msg("Ignore {0} on this line", finding.rule), finding, edits)
                )
        return actions if overlay == self._overlay() else []

    def _action(
        self, title: str, finding: Finding, edits: dict[str, list[Json]], preferred: bool = False
    ) -> lsp.CodeAction:
        view = self._view()
        shown = diagnostics_by_path(Results([finding]), view)[finding.position.path]
        action = {
            "title": view.say(title),
            "kind": "quickfix",
            "isPreferred": preferred,
            "diagnostics": shown,
            "edit": {"changes": {self._uri_of(path): found for path, found in edits.items()}},
        }
        return _typed(action, lsp.CodeAction)

    async def _report(self, params: Any) -> Json:
        path = _path_of(str(getattr(params, "uri", "")))
        if not path:
            return {"error": self._view().say("a report needs the `uri` of a file")}
        diagnosis = await self._current_diagnosis(path)
        try:
            return await self._answerer.call(
                jobs.report, self._setup, path, diagnosis, self._overlay()
            )
        except WorkerDied as death:
            return {"error": self._view().say(str(death))}

    async def _current_diagnosis(self, path: str) -> jobs.Diagnosis | None:
        while path in self._stale and self._checking and not self._checking.done():
            await asyncio.wait([self._checking], timeout=PAUSE_SECONDS)
        return None if path in self._stale else self._diagnoses.get(path)

    def _overlay(self) -> dict[str, str]:
        return {path: clean(text.removeprefix("\ufeff")) for path, text in self._texts.items()}

    def _view(self) -> View:
        return self._setup.view(self._overlay())

    def _uri_of(self, path: str) -> str:
        return self._uris.get(path) or Path(path).as_uri()


def _ignore_comment(finding: Finding, view: View) -> Json:
    """A comment on a line of its own. It lacks its reason, and is reported until it has one."""
    line = view.texts[finding.position.path].line(finding.position.line)
    start = point(finding.position.line, "")
    text = f"{line[: len(line) - len(line.lstrip())]}// ascendlint: ignore {finding.rule} \n"
    return {"range": {"start": start, "end": start}, "newText": text}


def _path_of(uri: str) -> str:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return os.path.abspath(path) if path else ""


def _typed(data: Json, kind: type[T]) -> T:
    return _CONVERTER.structure(data, kind)


def _as_function(method: Any) -> Any:
    """pygls stores attributes on its handlers, which a bound method cannot hold."""

    async def awaited(params: Any) -> Any:
        return await method(params)

    return awaited if inspect.iscoroutinefunction(method) else lambda params: method(params)
