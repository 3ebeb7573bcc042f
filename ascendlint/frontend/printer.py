"""Syntax as C++ text, with every operation in parentheses so that its structure shows."""

from __future__ import annotations

from collections.abc import Iterable

from ascendlint.frontend import syntax as s


def show(node: s.Node | None) -> str:
    """A node as one line. Whatever is lazy in it gets parsed."""
    if node is None:
        return ""
    if isinstance(node, s.Expr):
        return _expression(node)
    return _statement(node)


def _list(nodes: Iterable[s.Node], separator: str = ", ") -> str:
    return separator.join(map(show, nodes))


def _part(part: s.Part) -> str:
    return part.name if part.arguments is None else f"{part.name}<{_list(part.arguments)}>"


def _expression(node: s.Expr) -> str:
    match node:
        case s.Name():
            root = f"{show(node.root)}::" if node.root or node.rooted else ""
            return root + "::".join(map(_part, node.parts))
        case s.Qualified(inner, const, space):
            if isinstance(inner, s.PointerTo):
                return f"{show(inner)} const"
            return "const " * const + (f"__{space}__ " if space else "") + show(inner)
        case s.PointerTo(inner):
            return f"{show(inner)}*"
        case s.ReferenceTo(inner, rvalue):
            return show(inner) + "&" * (1 + rvalue)
        case s.ArrayOf(inner, length):
            return f"{show(inner)}[{show(length)}]"
        case s.FunctionOf(result, parameters):
            return f"fn({_list(parameters)}) -> {show(result)}"
        case s.Decltype(operand):
            return f"decltype({show(operand)})"
        case s.Integer(value, kind):
            return str(bool(value)).lower() if kind == "bool" else str(value)
        case s.Real(real):
            return repr(real)
        case s.Text(text):
            return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'
        case s.Null():
            return "nullptr"
        case s.This():
            return "this"
        case s.Unary(sign, operand, _, postfix):
            return f"({show(operand)}{sign})" if postfix else f"({sign}{show(operand)})"
        case s.Binary(sign, left, right):
            return f"({show(left)} {sign} {show(right)})"
        case s.Assign(sign, target, given):
            return f"({show(target)} {sign}= {show(given)})"
        case s.Conditional(condition, then, otherwise):
            return f"({show(condition)} ? {show(then)} : {show(otherwise)})"
        case s.Call(callee, arguments, _, braced):
            return show(callee) + ("{%s}" if braced else "(%s)") % _list(arguments)
        case s.Launch(callee, configuration, arguments):
            return f"{show(callee)}<<<{_list(configuration)}>>>({_list(arguments)})"
        case s.Member(owner, name, arrow):
            return f"{show(owner)}{'->' if arrow else '.'}{show(name)}"
        case s.Index(owner, index):
            return f"{show(owner)}[{show(index)}]"
        case s.Cast(kind, target, operand):
            return f"{kind}_cast<{show(target)}>({show(operand)})"
        case s.SizeOf(operand, kind):
            return f"{kind}({show(operand)})"
        case s.Braces(items):
            return f"{{{_list(items)}}}"
        case s.Designated(field, given):
            return f".{field} = {show(given)}"
        case s.Expansion(pattern):
            return f"{show(pattern)}..."
        case s.Fold(sign, pattern, initial, from_left):
            parts = [show(pattern), "...", *([show(initial)] if initial else [])]
            return f"({f' {sign} '.join(parts[::-1] if from_left else parts)})"
        case s.Lambda(captures, function):
            taken = (("&" * c.by_reference + c.name or "=") + _default(c.value) for c in captures)
            return f"[{', '.join(taken)}]{_signature_and_body(function)}"
        case s.New(made, arguments, placement):
            place = f" ({show(placement)})" if placement else ""
            return f"new{place} {show(made)}({_list(arguments)})"
        case s.StatementValue(body):
            return f"({show(body)})"
        case s.Unreadable(reason):
            return f"<unreadable: {reason}>"
    raise TypeError(type(node))


def _default(value: s.Expr | None) -> str:
    return f" = {show(value)}" if value else ""


def _braced(statements: Iterable[s.Stmt]) -> str:
    return " ".join(["{", *filter(None, map(show, statements)), "}"])


def _parameter(each: s.Parameter | s.TemplateParameter) -> str:
    kind = (show(each.type) or "typename") + "..." * each.pack
    return f"{kind} {each.name}".rstrip() + _default(each.default)


def _prefix(templates: tuple[s.Template, ...], specifiers: Iterable[str] = ()) -> str:
    headers = (f"template <{', '.join(map(_parameter, each))}> " for each in templates)
    return "".join(headers) + "".join(f"{word} " for word in sorted(specifiers))


def _signature_and_body(function: s.Function) -> str:
    signature = function.signature.get()
    text = f"({', '.join([*map(_parameter, signature.parameters), *['...'] * signature.variadic])})"
    text += " const" * signature.const
    if signature.result:
        text += f" -> {show(signature.result)}"
    if function.body is None:
        return text + ";"
    block, initialisers = function.body.get()
    calls = [s.Call(i.target, i.arguments, function.position, i.braced) for i in initialisers]
    return f"{text}{f' : {_list(calls)}' if calls else ''} {show(block)}"


def _statement(node: s.Node) -> str:
    match node:
        case s.Block(statements, scoped):
            return _braced(statements) if scoped else _list(statements, " ")
        case s.Evaluate(value):
            return f"{show(value)};"
        case s.If(condition, then, otherwise, _, constexpr):
            text = f"if {'constexpr ' * constexpr}({show(condition)}) {show(then)}"
            return f"{text} else {show(otherwise)}" if otherwise else text
        case s.Loop(start, test, step, body, _, tests_last):
            if tests_last:
                return f"do {show(body)} while ({show(test)});"
            return f"for ({show(start) or ';'} {show(test)}; {show(step)}) {show(body)}"
        case s.RangeLoop(variable, over, body):
            return f"for ({show(variable)[:-1]} : {show(over)}) {show(body)}"
        case s.Switch(value, cases):
            arms = (
                f"{f'case {show(c.value)}' if c.value else 'default'}: {_list(c.statements, ' ')}"
                for c in cases
            )
            return f"switch ({show(value)}) {{ {' '.join(arm.rstrip() for arm in arms)} }}"
        case s.Return(given):
            return f"return {show(given)};" if given else "return;"
        case s.Jump(kind, _, label):
            return f"{kind} {label}".rstrip() + ";"
        case s.Label(label):
            return f"{label}:"
        case s.VectorScope(body):
            return f"__VEC_SCOPE__ {show(body)}"
        case s.Assume(condition):
            return f"assume {show(condition)};"
    return _declaration(node)


def _declaration(node: s.Node) -> str:
    match node:
        case s.Variable():
            text = f"{_prefix(node.templates, node.specifiers)}{show(node.type)} {show(node.name)}"
            text += f" : {show(node.bits)}" if node.bits else ""
            text += "" if node.arguments is None else f"({_list(node.arguments)})"
            return f"{text}{_default(node.value)};"
        case s.Unpack(bound, value, by_reference):
            return f"auto{'&' * by_reference} [{', '.join(bound)}] = {show(value)};"
        case s.Function():
            prefix = _prefix(node.templates, node.specifiers)
            return f"{prefix}fn {show(node.name)}{_signature_and_body(node)}"
        case s.Class():
            text = f"{_prefix(node.templates)}{'union' if node.union else 'struct'}"
            text += "" if node.anonymous else f" {show(node.name)}"
            text += f" : {_list(node.bases)}" if node.bases else ""
            return f"{text} {_braced(node.members.get())};" if node.members else f"{text};"
        case s.Enum(name, scoped, base, items):
            listed = ", ".join(item + _default(given) for item, given in items.get())
            head = f"enum {'class ' * scoped}{name}{f' : {show(base)}' if base else ''}"
            return f"{head} {{ {listed} }};"
        case s.Alias(name, target, templates):
            return f"{_prefix(templates)}using {name} = {show(target)};"
        case s.Using(used, namespace):
            return f"using {'namespace ' * namespace}{show(used)};"
        case s.Namespace(name, members, inline):
            return f"{'inline ' * inline}namespace {name} {_braced(members)}"
        case s.StaticAssert(condition):
            return f"static_assert({show(condition)});"
        case s.Deferred():
            return _list(node.declarations.get(), " ")
    raise TypeError(type(node))
