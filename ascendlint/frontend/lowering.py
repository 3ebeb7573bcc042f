"""Runs tree-sitter on rewritten code, and turns its tree into our syntax."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from ascendlint.frontend import syntax as s
from ascendlint.frontend.tokens import Malformed
from ascendlint.positions import Position
from ascendlint.records import record

if TYPE_CHECKING:
    from tree_sitter import Node

    from ascendlint.frontend.expressions import Script


@record
class Head:
    """What stands in the parentheses of a control statement, apart from its condition."""

    start: tuple[s.Stmt, ...] = ()
    declared: tuple[s.Stmt, ...] = ()  # By the condition, or bound from a range's element.
    tested: s.Expr | None = None
    step: s.Expr | None = None
    variable: s.Variable | None = None
    constexpr: bool = False
    vector_scope: bool = False


@record
class CaseLabel(s.Stmt):
    value: s.Expr | None


_local = threading.local()


def _parse(words: list[str]) -> Node:
    parser = getattr(_local, "parser", None)
    if parser is None:
        import tree_sitter
        import tree_sitter_cpp

        parser = _local.parser = tree_sitter.Parser(
            tree_sitter.Language(tree_sitter_cpp.language())
        )
    root: Node = parser.parse("\n".join(words).encode()).root_node
    return root


def _parse_block(script: Script) -> Node:
    """Parse, giving up only the expressions that are at fault if there is an error."""
    words = script.words
    root = _parse(words)
    if root.has_error:
        for first, last in script.expressions:
            if last - first > 1 and _parse(["{", *words[first:last], ";", "}"]).has_error:
                position = script.tokens.position(script.origins[first])
                script.meanings[first] = s.Unreadable("this expression is malformed", position)
                words[first:last] = ["0"] + [""] * (last - first - 1)
        root = _parse(words)
    if root.has_error:
        node = root
        while faulty := [child for child in node.children if child.has_error]:
            node = faulty[0]
        row = min(node.start_point[0], len(words) - 1)
        raise Malformed("the statements here do not fit together", script.origins[row])
    return root.children[0]


def lower_block(script: Script) -> s.Block:
    lowering = _Lowering(script)
    block = lowering.block(_parse_block(script))
    if lowering.loose_cases:
        raise Malformed(
            "a `case` label stands outside the block of its `switch`", script.origins[0]
        )
    return block


def lower_expression(script: Script) -> s.Expr:
    return _Lowering(script).expression(_parse_block(script).children[1].children[0])


class _Lowering:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.meanings = script.meanings
        self.loose_cases = 0  # Labels that no `switch` has taken yet.

    def meaning(self, node: Node) -> Any:
        return self.meanings[node.start_point[0]]

    def position(self, node: Node) -> Position:
        return self.script.tokens.position(self.script.origins[node.start_point[0]])

    def expression(self, node: Node) -> s.Expr:
        kind = node.type
        if kind == "number_literal":
            operand: s.Expr = self.meanings[node.start_point[0]]
            return operand
        parts = node.children
        if kind == "call_expression":
            return self._call(node, *parts)
        if kind in ("binary_expression", "comma_expression"):
            return self._binary(parts)
        if kind == "field_expression":
            owner = self.expression(parts[0])
            return s.Member(owner, self.meaning(parts[2]), self.meaning(parts[1]) == "->")
        if kind == "parenthesized_expression":
            return self.expression(parts[1])
        position = self.position(node)
        if kind == "assignment_expression":
            target, given = self.expression(parts[0]), self.expression(parts[2])
            return s.Assign(self.meaning(parts[1])[:-1], target, given, position)
        if kind == "subscript_expression":
            owner, (index, *more) = self.expression(parts[0]), parts[1].named_children
            chosen = self.expression(index)
            for other in more:
                chosen = s.Binary(",", chosen, self.expression(other), position)
            return s.Index(owner, chosen, position)
        if kind == "unary_expression":
            return _prefixed(self.meaning(node), self.expression(parts[1]), position)
        if kind == "update_expression":
            return self._postfix(parts[0], parts[1], position)
        if kind == "conditional_expression":
            condition = self.expression(parts[0])
            then = self.expression(parts[2]) if len(parts) == 5 else condition
            return s.Conditional(condition, then, self.expression(parts[-1]), position)
        return s.Unreadable("this expression is malformed", position)

    def _postfix(self, operand: Node, sign: Node, position: Position) -> s.Expr:
        """The grammar ranks `++` with the prefixes, so it may give `(*p)++` for `*p++`."""
        if operand.type != "unary_expression":
            return s.Unary(self.meaning(sign), self.expression(operand), position, postfix=True)
        inner = operand.children[1]
        stepped = self._postfix(inner, sign, self.position(inner))
        return _prefixed(self.meaning(operand), stepped, position)

    def _call(self, node: Node, function: Node, listed: Node) -> s.Expr:
        callee = self.expression(function)
        position = callee.position if isinstance(callee, s.Name) else self.position(node)
        if apart := self.meaning(listed):
            return s.Call(callee, apart.items, position, apart.braced)
        return s.Call(callee, tuple(map(self.expression, listed.named_children)), position)

    def _binary(self, parts: list[Node]) -> s.Expr:
        """A chain such as `a + b + c` leans left, and may be too long for recursion."""
        chain = [parts]
        while chain[-1][0].type == "binary_expression":
            chain.append(chain[-1][0].children)
        left = self.expression(chain[-1][0])
        for _, middle, right in reversed(chain):
            sign, position = self.meaning(middle), self.position(middle)
            if sign == "->*":
                sign, left = ".*", s.Unary("*", left, position)
            left = s.Binary(sign, left, self.expression(right), position)
        return left

    def block(self, node: Node) -> s.Block:
        found: list[s.Stmt] = []
        parts = node.children
        for child in parts[1:-1]:
            found += self._statements(child)
        return s.Block((*found, *self._before(parts[-1])))

    def _before(self, node: Node) -> list[s.Stmt]:
        ahead = self.script.before.get(node.start_point[0], []) if self.script.before else []
        self.loose_cases += sum(isinstance(each, CaseLabel) for each in ahead)
        return ahead

    def _statement(self, node: Node) -> s.Stmt:
        found = self._statements(node)
        alone = len(found) == 1 and not isinstance(found[0], (s.Variable, s.Unpack))
        return found[0] if alone else s.Block(tuple(found))

    def _statements(self, node: Node) -> list[s.Stmt]:
        ahead, kind = self._before(node), node.type
        if kind == "compound_statement":
            return [*ahead, self.block(node)]
        parts = node.children
        if kind == "expression_statement":
            if len(parts) == 1:
                return [*ahead, *(self.meaning(node) or ())]
            done = self.expression(parts[0])
            return [*ahead, done if isinstance(done, s.Unreadable) else s.Evaluate(done)]
        position = self.position(node)
        if kind == "return_statement":
            given = self.expression(parts[1]) if len(parts) == 3 else None
            return [*ahead, s.Return(given, position)]
        if kind == "if_statement":
            return [*ahead, self._if(node)]
        if kind == "while_statement":
            return [*ahead, self._loop(parts, position)]
        if kind == "do_statement":
            body, test = self._statement(parts[1]), self.expression(parts[3])
            loop = s.Loop(None, test, None, body, position, tests_last=True)
            return [*ahead, loop, *self._before(parts[2])]
        return [*ahead, s.Unreadable("this statement is malformed", position)]

    def _if(self, node: Node) -> s.Stmt:
        """A dispatch on keys is a chain of `else if`, which may be too long for recursion."""
        arms = []
        result: s.Stmt | None = None
        while True:
            parts = node.children
            arms.append((node, self.expression(parts[1].children[1]), self._statement(parts[2])))
            if len(parts) == 3:
                break
            node = parts[3].children[1]
            if node.type != "if_statement" or node.start_point[0] in self.script.before:
                result = self._statement(node)
                break
        for arm, condition, then in reversed(arms):
            head: Head = self.meaning(arm)
            result = s.If(condition, then, result, self.position(arm), head.constexpr)
            result = _after((*head.start, *head.declared), result)
        assert result is not None
        return result

    def _loop(self, parts: list[Node], position: Position) -> s.Stmt:
        """Every head but that of an `if` is handed to the grammar as a `while`."""
        head: Head = self.meaning(parts[0])
        test = parts[1].children[1]
        is_endless = test.type == "number_literal" and self.meaning(test) is None
        tested = None if is_endless else self.expression(test)
        loose, body = self.loose_cases, self._statement(parts[2])
        keyword = self.script.tokens.texts[self.script.origins[parts[0].start_point[0]]]
        if head.vector_scope:
            return s.VectorScope(body, position)
        if tested is not None and keyword == "switch":
            switch = self._switch(tested, body, position, self.loose_cases - loose)
            self.loose_cases = loose
            return _after((*head.start, *head.declared), switch)
        if tested is not None and head.variable is not None:
            loop = s.RangeLoop(head.variable, tested, _after(head.declared, body), position)
            return _after(head.start, loop)
        if tested is not None and head.declared:
            leave = s.If(s.Unary("!", tested, position), s.Jump("break", position), None, position)
            tested, body = None, s.Block((*head.declared, leave, body))
        start = None
        if head.start:
            start = head.start[0] if len(head.start) == 1 else s.Block(head.start, scoped=False)
        return s.Loop(start, tested, head.step, body, position)

    def _switch(self, value: s.Expr, body: s.Stmt, position: Position, labels: int) -> s.Stmt:
        ahead: list[s.Stmt] = []
        cases: list[tuple[s.Expr | None, list[s.Stmt]]] = []
        for each in body.statements if isinstance(body, s.Block) else (body,):
            if isinstance(each, CaseLabel):
                cases.append((each.value, []))
            elif cases:
                cases[-1][1].append(each)
            elif not isinstance(each, s.Evaluate):
                ahead.append(each)
        if len(cases) != labels:
            return s.Unreadable("a `case` label stands inside a nested statement", position)
        switch = s.Switch(value, tuple(s.Case(v, tuple(run)) for v, run in cases), position)
        return _after(tuple(ahead), switch)


def _after(first: tuple[s.Stmt, ...], statement: s.Stmt) -> s.Stmt:
    return s.Block((*first, statement)) if first else statement


def _prefixed(meaning: str | s.Expr, operand: s.Expr, position: Position) -> s.Expr:
    if not isinstance(meaning, str):
        return s.Cast("c", meaning, operand, position)
    return s.SizeOf(operand) if meaning == "sizeof" else s.Unary(meaning, operand, position)
