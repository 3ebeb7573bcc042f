"""Reads a file with its includes into declarations."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from ascendlint.frontend import declarations, dialect, expressions, splitting
from ascendlint.frontend.macros import Capture, Chunk, Macro, spell
from ascendlint.frontend.preprocessor import Missing, Preprocessor, Resolver, beside_includer
from ascendlint.frontend.sources import Annotation, Problem, Source
from ascendlint.frontend.syntax import Assume, Expr, Stmt, Unreadable
from ascendlint.frontend.tokens import Malformed, Tokens
from ascendlint.messages import msg
from ascendlint.positions import Position

_SNIPPET = "<text>"
_KEPT_SECTIONS = 24


@dataclass(eq=False, repr=False)
class SourceUnit:
    declarations: tuple[Stmt, ...]
    sources: dict[str, str]  # The text of every file that was read, but for the prelude.
    missing: tuple[Missing, ...]
    skipped: tuple[str, ...]  # SDK and system headers.
    tested: dict[str, tuple[str, ...]]  # Names in conditionals, and what they are compared with.
    undefined: dict[str, Position]  # Names that an `#if` took to be 0.
    captures: tuple[Capture, ...]
    annotations: tuple[Annotation, ...]
    errors: tuple[Problem, ...]
    _chunks: list[Chunk] = field(repr=False)
    _macros: dict[str, Macro] = field(repr=False)

    @cached_property
    def identifiers(self) -> frozenset[str]:
        """Every word in the active code, before and after macro expansion."""
        words = frozenset[str]().union(*(chunk.words for chunk in self._chunks))
        return frozenset(filter(dialect.is_word, words))

    @property
    def macros(self) -> frozenset[str]:
        """The names that are defined at the end."""
        return frozenset(self._macros)

    def macro_text(self, name: str) -> str | None:
        return spell(self._macros[name].body) if name in self._macros else None


class _Section(NamedTuple):
    declarations: tuple[Stmt, ...]
    problems: list[Problem]


def read_unit(
    path: str | os.PathLike[str],
    *,
    prelude: Sequence[str | os.PathLike[str]] = (),
    defines: Mapping[str, str] | None = None,
    resolve: Resolver | None = None,
    overlay: Mapping[str, str] | None = None,
    loaded: dict[str, Source] | None = None,
) -> SourceUnit:
    """Preprocess and split a file. Unusable input, or input past a limit, raises `InputError`.

    `resolve(name, including_path, angled)` gives a path, "" to skip the header, or None if it is
    missing. `overlay` holds unsaved text by path. Calls that share `loaded` read a file only once.
    """
    reader = Preprocessor(defines or {}, resolve or beside_includer, overlay or {}, loaded)
    reader.read_prelude(os.fspath(header) for header in prelude)
    built_in, count = set(reader.files), len(reader.chunks)
    reader.read(os.fspath(path))
    own = reader.chunks[count:]
    groups = (*_group(reader.chunks[:count]), *_group(own))
    sections = [_section(group, reader.packed) for group in groups]
    problems = [*reader.problems, *(each for section in sections for each in section.problems)]
    return SourceUnit(
        declarations=tuple(each for section in sections for each in section.declarations),
        sources={name: file.text for name, file in reader.files.items() if name not in built_in},
        missing=tuple(reader.missing),
        skipped=tuple(reader.skipped),
        tested={name: tuple(constants) for name, constants in sorted(reader.tested.items())},
        undefined=reader.undefined,
        captures=tuple(each for chunk in own for each in chunk.captures),
        annotations=tuple(dict.fromkeys(note[1] for chunk in own for note in chunk.run.notes)),
        errors=tuple(dict.fromkeys(problems)),
        _chunks=own,
        _macros=reader.macros.table,
    )


def preprocess_text(
    path: str | os.PathLike[str],
    *,
    prelude: Sequence[str | os.PathLike[str]] = (),
    defines: Mapping[str, str] | None = None,
    resolve: Resolver | None = None,
    overlay: Mapping[str, str] | None = None,
) -> list[str]:
    """The tokens of a file after preprocessing. `>>` is two tokens."""
    reader = Preprocessor(defines or {}, resolve or beside_includer, overlay or {})
    reader.read_prelude(os.fspath(header) for header in prelude)
    reader.chunks.clear()
    reader.read(os.fspath(path))
    return [text for chunk in reader.chunks for text in chunk.texts]


def parse_declarations(text: str) -> tuple[Stmt, ...]:
    return read_unit(_SNIPPET, overlay={_SNIPPET: text}).declarations


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expr:
    """A type or an expression; `Unreadable` if the text is neither."""
    reader = Preprocessor({}, lambda *_: None, {_SNIPPET: text})
    reader.read(_SNIPPET)
    return _whole_expression(Tokens(reader.chunks))


def _whole_expression(tokens: Tokens) -> Expr:
    try:
        return expressions.type_or_value(tokens, 0, tokens.end)
    except (Malformed, RecursionError) as error:
        return tokens.unreadable(error, 0)


def _group(chunks: list[Chunk]) -> Iterator[tuple[Chunk, ...]]:
    """Cut between declarations, so that a group is reused when only another has changed."""
    chunks = [chunk for chunk in chunks if chunk.texts or chunk.assumptions]
    start = depth = 0
    for index, chunk in enumerate(chunks, 1):
        depth += chunk.open_brackets
        if index < len(chunks):
            following = chunks[index]
            if depth > 0:
                continue
            if following.run.source is chunk.run.source and not _ends(chunk, following):
                continue
        yield tuple(chunks[start:index])
        start, depth = index, 0


def _ends(chunk: Chunk, following: Chunk) -> bool:
    if chunk.texts[-1:] == ["}"]:
        return ";" not in following.texts[:2] and following.texts[:1] not in ([","], ["{"])
    return chunk.texts[-1:] == [";"]


def _section(chunks: tuple[Chunk, ...], packed: Mapping[Chunk, int]) -> _Section:
    kept = chunks[0].sections
    packings = tuple(packed.get(chunk, 0) for chunk in chunks)
    section: _Section | None = kept.get((chunks, packings))
    if section is None:
        tokens = Tokens(chunks, packings)
        for start, chunk in zip(tokens.starts, chunks, strict=True):
            for index, annotation, text in chunk.assumptions:
                tokens.assumptions.append((start + index, _assumption(tokens, annotation, text)))
        found = splitting.split(tokens, 0, tokens.end, declarations.NAMESPACE)
        if len(kept) >= _KEPT_SECTIONS:
            del kept[next(iter(kept))]
        section = kept[chunks, packings] = _Section(found, tokens.problems)
    return section


def _assumption(tokens: Tokens, annotation: Annotation, text: Chunk) -> Assume:
    condition = _whole_expression(Tokens([text]))
    if isinstance(condition, Unreadable):
        message = msg("cannot read this `assume` comment: {0}", msg(condition.reason))
        tokens.problems.append(Problem("syntax", message, annotation.position))
        condition = Unreadable(message, annotation.position)
    return Assume(condition, annotation.text, annotation.position)
