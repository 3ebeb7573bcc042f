"""`ascendlint run`: executes an operator on NumPy arrays."""

from __future__ import annotations

import json
import math
import os
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ascendlint.cli.arguments import configuration_of
from ascendlint.cli.check import emit, require_output_path
from ascendlint.driver.texts import shown_path
from ascendlint.engine.runtime import run_deep
from ascendlint.errors import InputError
from ascendlint.launch.host import as_case
from ascendlint.messages import msg
from ascendlint.output.language import Translator
from ascendlint.output.prose import printable
from ascendlint.output.terminal import progress_bar
from ascendlint.positions import Position
from ascendlint.running import arrays
from ascendlint.running.execution import Execution, perform
from ascendlint.running.plans import Plan, Wish, kernel_file, plans
from ascendlint.running.reference import Reference, difference

_LAST_BITS = "results follow each type's documented rounding, but not the device's last bit"


def execute(arguments: Namespace) -> int:
    """Exit status 1 means a fault, a difference, or code that was not executed."""
    require_output_path(arguments.output)
    say = Translator(arguments.lang)
    try:
        runs = _runs(arguments, say)
    except InputError as error:
        if arguments.format == "json":
            _emit_json({"passed": False, "error": str(error), "runs": []}, arguments.output)
        raise
    passed = not any(run["problems"] for run in runs)
    if arguments.format == "json":
        _emit_json({"passed": passed, "note": _LAST_BITS, "runs": runs}, arguments.output)
    else:
        lines = [*(line for run in runs for line in _lines(run, say))]
        lines += [f"{say('note')}: {say(_LAST_BITS)}"] * any(run["outputs"] for run in runs)
        emit("".join(printable(line) + "\n" for line in lines), arguments.output)
    return int(not passed)


def _emit_json(document: dict[str, Any], path: str | None) -> None:
    emit(json.dumps({"version": 1, **document}, indent=2, ensure_ascii=False) + "\n", path)


def _wish(arguments: Namespace) -> Wish:
    files: dict[str, str] = {}
    for flag in arguments.inputs or ():
        name, _, path = flag.partition("=")
        if not (name and path):
            raise InputError(msg("--input: `{0}` is not NAME=FILE.npy", flag))
        if files.setdefault(name, path) != path:
            raise InputError(msg("--input: `{0}` is given two different files", name))
    for name in ("seed", "rtol", "atol"):
        if not 0 <= (getattr(arguments, name) or 0) < math.inf:
            raise InputError(msg("--{0} must be a number that is not negative", name))
    return Wish(files, seed=arguments.seed, blocks=arguments.blocks)


def _runs(arguments: Namespace, say: Translator) -> list[dict[str, Any]]:
    wish = _wish(arguments)
    path, settings = kernel_file(arguments.path, configuration_of(arguments))
    reference = Reference(arguments.reference) if arguments.reference else None

    def work() -> list[dict[str, Any]]:
        planned = list(plans(path, settings, wish))
        if arguments.save and len(planned) > 1:
            raise InputError(msg("--save needs one call, but there are {0}", len(planned)))
        return [_run(plan, reference, arguments, say) for plan in planned]

    return run_deep(work)


def _destinations(plan: Plan, folder: str) -> dict[str, str]:
    paths = {slot.name: os.path.join(folder, f"{slot.name}.npy") for slot in plan.outputs}
    sources = {os.path.realpath(x.tensor.data): x.name for x in plan.inputs if x.tensor.data}
    for path in paths.values():
        if name := sources.get(os.path.realpath(path)):
            raise InputError(
                msg("--save would overwrite {0}, the input `{1}`", shown_path(path), name)
            )
    return paths


def _run(
    plan: Plan, reference: Reference | None, arguments: Namespace, say: Translator
) -> dict[str, Any]:
    paths = _destinations(plan, arguments.save) if arguments.save else {}
    expected = reference.expected(plan) if reference and plan.kernel else {}
    with progress_bar(say("Running")) as progress:
        done = perform(plan, progress)
    outputs = []
    for slot in (slot for slot in plan.outputs if slot.name in done.outputs):
        entry: dict[str, Any] = {"name": slot.name, "type": arrays.spelt(slot.tensor)}
        if paths:
            arrays.save(paths[slot.name], done.outputs[slot.name])
            entry["saved"] = shown_path(os.path.abspath(paths[slot.name]))
        if slot.name in expected:
            problem = difference(done, slot, expected[slot.name], arguments.rtol, arguments.atol)
            done.problems += [problem] if problem else []
            entry["matches"] = problem is None
        outputs.append(entry)
    return _as_json(done) | {"outputs": outputs}


def _place(position: Position) -> str:
    return f"{shown_path(position.path)}:{position.line}"


def _as_json(done: Execution) -> dict[str, Any]:
    plan = done.plan
    problems = [
        {
            "kind": x.kind,
            "message": x.message,
            "at": x.position and _place(x.position),
            "core": x.core or None,
            "computed_at": list(dict.fromkeys(map(_place, x.lines))),
        }
        for x in done.problems
    ]
    return {
        "operator": plan.signature.name,
        "call": json.loads(
            json.dumps(as_case(plan.launch.call, plan.signature)), parse_constant=str
        ),
        "inputs": [{"name": x.name, "type": arrays.spelt(x.tensor)} for x in plan.inputs],
        "key": plan.launch.key,
        "blocks": plan.launch.blocks,
        "problems": problems,
    }


def _lines(run: dict[str, Any], say: Translator) -> Iterator[str]:
    inputs = ", ".join(f"{x['name']} = {x['type']}" for x in run["inputs"])
    title = f"{run['operator']}({inputs})"
    name = f"{run['call']['name']}: " if "name" in run["call"] else ""
    yield (
        name + title + (f", key = {run['key']}, blocks = {run['blocks']}" if run["blocks"] else "")
    )
    for output in run["outputs"]:
        verdict = {True: "matches the reference", False: "differs from the reference"}
        state = say(verdict.get(output.get("matches"), "computed"))
        saved = f" -> {output['saved']}" if "saved" in output else ""
        yield f"  {output['name']} = {output['type']}: {state}{saved}"
    for problem in run["problems"]:
        yield f"{say(problem['kind'])}: {say(problem['message'])}"
        if problem["at"]:
            yield f"  --> {problem['at']}"
        if problem["core"]:
            yield "   = " + say(msg("it is stored here by {0}", problem["core"]))
        if problem["computed_at"]:
            yield "   = " + say(msg("it is computed at {0}", ", ".join(problem["computed_at"])))
