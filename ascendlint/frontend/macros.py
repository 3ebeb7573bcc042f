"""Macro expansion.

Tokens wait on a stack. Expanding a macro pushes a marker and then its replacement; the macro is
disabled until the marker is popped, and a disabled macro's name is painted so that it never
expands later. A run's expansion is remembered together with the macros that it depended on.
"""

from __future__ import annotations

import re
from dataclasses import field
from typing import Any, Final, NamedTuple

from ascendlint.errors import InputError
from ascendlint.frontend import dialect, limits
from ascendlint.frontend.sources import Annotation, Painted, Problem, Run, tokenise
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.records import record

# A token's text, whether space precedes it, the index of the run's token where it stands, and its
# place in a macro's definition if it came from one.
Token = tuple[str, bool, int, "tuple[Run, int] | None"]

CAPTURE: Final = "__ascendlint_capture"
BUILT_IN: Final = ("__LINE__", "__FILE__", "__COUNTER__", "_Pragma", CAPTURE)
_KEPT_EXPANSIONS: Final = 24
_HEAD: Final = re.compile(r"([\w$]+)(\(?)")


class Capture(NamedTuple):
    """A macro call that is recorded instead of compiled."""

    name: str
    arguments: tuple[str | Capture, ...]
    position: Position


class BadDefinition(Exception):
    pass


class Macro:
    """A definition: `run` holds everything after `#define`. A built-in macro has none."""

    def __init__(self, name: str, run: Run | None = None, takes_arguments: bool = False) -> None:
        self.name = name
        self.run = run
        self.takes_arguments = takes_arguments
        self.parameters: dict[str, int] = {}
        self.variadic = False
        self._first = 1
        self._body: list[Token] | None = None

    @staticmethod
    def define(text: str, run: Run) -> Macro:
        head = _HEAD.match(text)
        if head is None or not dialect.is_word(head[1]):
            raise BadDefinition("`#define` needs a name")
        macro = Macro(head[1], run, bool(head[2]))
        if macro.takes_arguments:
            close = text.find(")")
            inside = text[head.end() : close].strip()
            names = [name.strip() for name in inside.split(",")] if inside else []
            if names and names[-1].endswith("..."):
                macro.variadic = True
                names[-1] = names[-1][:-3].strip() or "__VA_ARGS__"
            if close < 0 or not all(map(dialect.is_word, names)):
                raise BadDefinition(msg("the parameters of macro `{0}` are malformed", macro.name))
            macro.parameters = {name: index for index, name in enumerate(names)}
            macro._first = len(tokenise(text[: close + 1]))
        return macro

    @property
    def body(self) -> list[Token]:
        run = self.run
        if run is None:
            return []
        if self._body is None:
            indices = range(self._first, len(run.texts))
            self._body = [(run.texts[i], run.spaced(i), 0, (run, i)) for i in indices]
        return self._body


@record
class Chunk:
    """A run after expansion."""

    run: Run
    texts: list[str]
    sites: list[int] | None = None  # For each token, an index into the run. None: its own.
    produced: dict[int, Token] = field(default_factory=dict)  # What passed through a macro.
    captures: list[Capture] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    assumptions: list[tuple[int, Annotation, Chunk]] = field(default_factory=list)
    words: frozenset[str] = frozenset()  # Every token that was or might have been a macro.
    used: dict[str, Macro] = field(default_factory=dict)
    cost: int = 0
    counted: range = range(0)  # The values of `__COUNTER__` that it took.
    sections: dict[Any, Any] = field(default_factory=dict)  # That it begins.
    _open_brackets: int | None = None

    @property
    def open_brackets(self) -> int:
        if self._open_brackets is None:
            count = self.texts.count
            self._open_brackets = count("{") - count("}") + count("(") - count(")")
        return self._open_brackets


def spell(tokens: list[Token]) -> str:
    return "".join(" " + t[0] if t[1] and i else t[0] for i, t in enumerate(tokens))


class Macros:
    """The macros in force, as one unit is read."""

    def __init__(self) -> None:
        self.table: dict[str, Macro] = dict(_BUILT_IN)
        self.counter = 0
        self.budget = limits.MACRO_TOKENS

    def is_defined(self, name: str) -> bool:
        return name in self.table or name in dialect.RESERVED or name == "__has_include"

    def expand(self, run: Run, condition: bool = False) -> Chunk:
        """Expand a run. In a condition, the operand of `defined` is left alone."""
        table = self.table
        remembered: list[Chunk] = run.expansions
        for chunk in remembered:
            used = chunk.used
            if chunk.counted and chunk.counted[0] != self.counter:
                continue
            if all(table.get(name) is macro for name, macro in used.items()) and len(used) == len(
                table.keys() & chunk.words
            ):
                self.spend(chunk.cost, run, 0)
                self.counter += len(chunk.counted)
                return chunk
        counter, budget = self.counter, self.budget
        chunk = _Expansion(self, run, condition).result()
        chunk.cost = budget - self.budget
        for offset, annotation, text in run.notes:
            if annotation.kind == "assume":
                index = run.tokens_before(offset)
                index = index if chunk.sites is None else _first_at(chunk.sites, index)
                inner = self.expand(text)
                chunk.assumptions.append((index, annotation, inner))
                chunk.words |= inner.words
        chunk.used = {name: table[name] for name in table.keys() & chunk.words}
        chunk.counted = range(counter, self.counter)
        run.expansions[:] = [chunk, *run.expansions[: _KEPT_EXPANSIONS - 1]]
        return chunk

    def spend(self, tokens: int, run: Run, site: int) -> None:
        self.budget -= tokens
        if self.budget < 0:
            raise _refusal(
                run, site, msg("macros expand to over {0} tokens", f"{limits.MACRO_TOKENS:,}")
            )


_BUILT_IN: Final = {name: Macro(name, None, name in ("_Pragma", CAPTURE)) for name in BUILT_IN}
for _name in ("_Pragma", CAPTURE):
    _BUILT_IN[_name].parameters, _BUILT_IN[_name].variadic = {"__VA_ARGS__": 0}, True


def _first_at(sites: list[int], site: int) -> int:
    return next((index for index, other in enumerate(sites) if other >= site), len(sites))


def _refusal(run: Run, site: int, what: str) -> InputError:
    where = run.position(site) if run.texts else run.source.position(run.spans[0][0])
    return InputError(msg("{0}:{1}: {2}, which is the limit", where.path, where.line, what))


class _Expansion:
    def __init__(self, macros: Macros, run: Run, condition: bool) -> None:
        self.macros = macros
        self.table = macros.table
        self.run = run
        self.condition = condition
        self.chunk = Chunk(run, run.texts, words=run.words)
        self.next = 0  # The first of the run's tokens that has not been read.
        self.words: set[str] = set()
        self.disabled: set[Macro] = set()
        self.depth = 0

    def result(self) -> Chunk:
        chunk, source = self.chunk, self.run.texts
        names = self.table.keys() & chunk.words
        if not names:
            return chunk
        texts: list[str] = []
        sites: list[int] = []
        for index in [i for i, text in enumerate(source) if text in names]:
            if index < self.next or (self.condition and _is_operand(source, index)):
                continue
            texts += source[self.next : index]
            sites += range(self.next, index)
            self.next = index
            for token in self._rescan([self._read()], outermost=True):
                chunk.produced[len(texts)] = token
                texts.append(str(token[0]))
                sites.append(token[2])
        chunk.texts = texts + source[self.next :]
        chunk.sites = sites + list(range(self.next, len(source)))
        chunk.words |= self.words
        return chunk

    def _read(self) -> Token:
        index = self.next
        self.next += 1
        return (self.run.texts[index], self.run.spaced(index), index, None)

    def _rescan(self, tokens: list[Token], outermost: bool = False) -> list[Token]:
        stack: list[Token | Macro] = [*reversed(tokens)]
        out: list[Token] = []
        table, disabled, words = self.table, self.disabled, self.words
        owed_space = False
        while stack:
            token = stack.pop()
            if isinstance(token, Macro):
                disabled.discard(token)
                continue
            if owed_space:
                token, owed_space = (token[0], True, token[2], token[3]), False
            text = token[0]
            words.add(text)
            macro = table.get(text)
            if macro is None or type(text) is Painted:
                out.append(token)
            elif macro in disabled:
                out.append((Painted(text), token[1], token[2], token[3]))
            elif self.condition and _is_operand([t[0] for t in out[-2:]], min(len(out), 2)):
                out.append(token)
            else:
                arguments: list[list[Token]] | None = []
                if macro.takes_arguments:
                    arguments = self._arguments(macro, token, stack, outermost)
                if arguments is None:
                    out.append(token)
                    continue
                replacement = self._replace(macro, token, arguments)
                self.macros.spend(len(replacement) + 2, self.run, token[2])
                if replacement:
                    first = replacement[0]
                    replacement[0] = (first[0], token[1], first[2], first[3])
                    disabled.add(macro)
                    stack.append(macro)
                    stack += reversed(replacement)
                else:
                    owed_space = token[1]
        return out

    def _arguments(
        self, macro: Macro, name: Token, stack: list[Token | Macro], outermost: bool
    ) -> list[list[Token]] | None:
        """Read a call's arguments, or nothing if no `(` follows the name."""
        source = self.run.texts
        while stack and isinstance(top := stack[-1], Macro):
            self.disabled.discard(top)
            stack.pop()
        following = stack[-1] if stack else source[self.next : self.next + outermost]
        if isinstance(following, Macro) or not following or following[0] != "(":
            return None
        arguments: list[list[Token]] = [[]]
        wanted, depth, count = len(macro.parameters), 0, 0
        while True:
            if stack:
                token = stack.pop()
                if isinstance(token, Macro):
                    self.disabled.discard(token)
                    continue
                if self.table.get(token[0]) in self.disabled:
                    token = (Painted(token[0]), token[1], token[2], token[3])
            elif outermost and self.next < len(source):
                token = self._read()
            else:
                self._complain(msg("the call of macro `{0}` is never closed", macro.name), name)
                return None
            text = token[0]
            count += 1
            if text == "(":
                depth += 1
                if depth == 1:
                    continue
            elif text == ")":
                depth -= 1
                if depth == 0:
                    break
            elif text == "," and depth == 1 and not (macro.variadic and len(arguments) == wanted):
                arguments.append([])
                continue
            arguments[-1].append(token)
        self.macros.spend(count // 2, self.run, name[2])
        if macro.variadic and len(arguments) == wanted - 1:
            return arguments  # The variable arguments were left out, which is not quite empty.
        if len(arguments) != wanted and (wanted or arguments != [[]]):
            self._complain(
                msg("macro `{0}` takes {1} arguments, not {2}", macro.name, wanted, len(arguments)),
                name,
            )
            return None
        return arguments

    def _complain(self, message: str, token: Token) -> None:
        self.chunk.problems.append(Problem("syntax", message, self.run.position(token[2])))

    def _expand_argument(self, tokens: list[Token]) -> list[Token]:
        if not any(token[0] in self.table for token in tokens):
            self.words.update(token[0] for token in tokens)
            return tokens
        if self.depth >= limits.MACRO_NESTING:
            what = msg("macro calls nest over {0} deep", limits.MACRO_NESTING)
            raise _refusal(self.run, tokens[0][2], what)
        self.depth += 1
        result = self._rescan(tokens)
        self.depth -= 1
        return result

    def _replace(self, macro: Macro, name: Token, arguments: list[list[Token]]) -> list[Token]:
        if macro.run is None:
            return self._built_in(macro.name, name, arguments)
        out = self._substitute(macro, macro.body, name[2], arguments, {})
        return [token for token in out if token[0]]

    def _substitute(
        self,
        macro: Macro,
        body: list[Token],
        site: int,
        arguments: list[list[Token]],
        expanded: dict[int, list[Token]],
    ) -> list[Token]:
        """Put the arguments into a body. An empty operand leaves a token with no text."""
        parameters, last = macro.parameters, len(macro.parameters) - 1

        def argument(number: int, raw: bool) -> list[Token]:
            if number >= len(arguments):
                return []
            if not raw and number not in expanded:
                expanded[number] = self._expand_argument(arguments[number])
            return arguments[number] if raw else expanded[number]

        out: list[Token] = []
        index, paste, quote = 0, False, None
        while index < len(body):
            text, space, _, spelled = body[index]
            index += 1
            following = body[index][0] if index < len(body) else ""
            if text == "##" and out and following:
                paste = True
                continue
            if text == "#" and (following in parameters or following == "__VA_OPT__"):
                quote = space
                continue
            if text in parameters:
                number = parameters[text]
                if paste and macro.variadic and number == last and out[-1][0] == ",":
                    paste = False
                    if number >= len(arguments) or (last == 0 and not arguments[0]):
                        out.pop()
                    out += argument(number, True)
                    continue
                piece = argument(number, paste or quote is not None or following == "##")
            elif text == "__VA_OPT__" and macro.variadic and following == "(":
                end = _closing(body, index)
                inside = body[index + 1 : end] if argument(last, False) else []
                piece = self._substitute(macro, inside, site, arguments, expanded)
                index = end + 1
            elif not paste:
                out.append((text, space, site, spelled))
                continue
            else:
                piece = [(text, space, site, spelled)]
            if quote is not None:
                piece, space, quote = (
                    [(self._quote(piece, site), quote, site, spelled)],
                    quote,
                    None,
                )
            first = piece[0] if piece else ("", space, site, spelled)
            if paste:
                out += self._paste(out.pop(), first)
                paste = False
            else:
                space = space or bool(out and not out[-1][0] and out[-1][1])
                out.append((first[0], space, first[2], first[3]))
            out += piece[1:]
            if len(out) > self.macros.budget:
                self.macros.spend(len(out), self.run, site)
        return out

    def _quote(self, tokens: list[Token], site: int) -> str:
        escaped = [
            (t[0].replace("\\", "\\\\").replace('"', '\\"'), *t[1:]) if t[0][-1] in "\"'" else t
            for t in tokens
            if t[0]
        ]
        return self._bounded(f'"{spell(escaped)}"', site)

    def _bounded(self, text: str, site: int) -> str:
        if len(text) > limits.TOKEN_LENGTH:
            what = msg("a macro makes a token of over {0} characters", f"{limits.TOKEN_LENGTH:,}")
            raise _refusal(self.run, site, what)
        self.macros.spend(len(text) // 16, self.run, site)
        return text

    def _paste(self, left: Token, right: Token) -> list[Token]:
        if not left[0] or not right[0]:
            kept = left if left[0] else right
            return [(kept[0], left[1], kept[2], kept[3])]
        texts = tokenise(self._bounded(left[0] + right[0], left[2]))
        return [(text, left[1] and not i, left[2], left[3]) for i, text in enumerate(texts)]

    def _built_in(self, which: str, name: Token, arguments: list[list[Token]]) -> list[Token]:
        position = self.run.position(name[2])
        if which == "__LINE__":
            text = str(position.line)
        elif which == "__FILE__":
            text = '"{}"'.format(position.path.replace("\\", "/").replace('"', '\\"'))
        elif which == "__COUNTER__":
            text = str(self.macros.counter)
            self.macros.counter += 1
        else:
            if which == CAPTURE and arguments[0]:
                tokens = [arguments[0][0], *self._expand_argument(arguments[0][2:])]
                self.chunk.captures.append(self._capture(tokens[0], tokens[1:], 0))
            return []
        return [(text, name[1], name[2], name[3])]

    def _capture(self, name: Token, tokens: list[Token], depth: int) -> Capture:
        if depth > limits.MACRO_NESTING:
            raise _refusal(
                self.run, name[2], msg("macro calls nest over {0} deep", limits.MACRO_NESTING)
            )
        arguments: list[str | Capture] = []
        start = index = 0
        while index <= len(tokens):
            text = tokens[index][0] if index < len(tokens) else ","
            if text == "(":
                index = min(_closing(tokens, index), len(tokens) - 1)
            elif text in (",", ";"):  # The build's script takes either between selections.
                item, start = tokens[start:index], index + 1
                if calls := _calls_in_a_row(item):
                    arguments += [self._capture(x[0], x[2:-1], depth + 1) for x in calls]
                elif item:
                    arguments.append(spell(item))
            index += 1
        return Capture(str(name[0]), tuple(arguments), self.run.position(name[2]))


def _is_operand(texts: list[str], index: int) -> bool:
    """Whether the token at an index is what `defined` asks about."""
    before = texts[max(index - 2, 0) : index]
    return before[-1:] == ["defined"] or before == ["defined", "("]


def _calls_in_a_row(tokens: list[Token]) -> list[list[Token]]:
    """The calls in `A(x) B(y)`, or none if there is anything else. The build needs no comma."""
    calls = []
    while tokens:
        is_call = len(tokens) > 2 and tokens[1][0] == "(" and dialect.is_name(tokens[0][0])
        if not is_call or (end := _closing(tokens, 1) + 1) > len(tokens):
            return []
        calls.append(tokens[:end])
        tokens = tokens[end:]
    return calls


def _closing(tokens: list[Token], index: int) -> int:
    depth = 0
    for at in range(index, len(tokens)):
        depth += (tokens[at][0] == "(") - (tokens[at][0] == ")")
        if depth == 0:
            return at
    return len(tokens)
