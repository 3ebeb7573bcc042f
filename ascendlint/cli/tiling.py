"""`ascendlint tiling`: the launch that an operator's host makes of each stated call."""

from __future__ import annotations

import json
import math
import os
import re
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import Any

from ascendlint import sdk
from ascendlint.cli.arguments import configuration_of
from ascendlint.cli.check import emit, require_output_path
from ascendlint.driver.run import Request
from ascendlint.driver.texts import shown_path
from ascendlint.engine.runtime import run_deep
from ascendlint.errors import InputError
from ascendlint.launch.host import NoHost, as_case, read_host, stated_calls
from ascendlint.launches import Acceptance, Launch, Number, Signature
from ascendlint.messages import msg
from ascendlint.output.language import Translator
from ascendlint.output.prose import printable
from ascendlint.positions import Position
from ascendlint.project.build import find_build
from ascendlint.project.includes import Resolver
from ascendlint.project.tree import Files, find_root
from ascendlint.settings import Settings


def tiling(arguments: Namespace) -> int:
    """Exit status 1 means that some call has no launch."""
    require_output_path(arguments.output)
    request = Request((arguments.path,), configuration_of(arguments), cache=False)
    paths = request.sources(request.paths).files
    if not paths:
        raise InputError(msg("no kernel was found in {0}", ", ".join(request.paths)))
    if len({path.rpartition("op_kernel")[0] or os.path.dirname(path) for path in paths}) > 1:
        raise InputError(msg("{0} holds several operators; name one of them", arguments.path))
    launches = run_deep(lambda: launches_of(paths[0], request.settings_for(paths[0])))
    if arguments.format == "json":
        text = json.dumps({"version": 1, "launches": launches}, indent=2, ensure_ascii=False)
    else:
        say = Translator(arguments.lang)
        text = "\n\n".join("\n".join(map(printable, _lines(x, say))) for x in launches)
    emit(text + "\n", arguments.output)
    return int(any(x["status"] != "ok" or x.get("faults") for x in launches))


def launches_of(path: str, settings: Settings) -> list[dict[str, Any]]:
    files = Files(find_root(path), settings.overlay)
    build = find_build(files, path, settings)
    if build.operator is None:
        raise InputError(
            msg("{0} has no `op_host` beside it, so no tiling function", shown_path(path))
        )
    resolve = Resolver(files, path, build.includes, sdk.is_sdk_header)
    try:
        host = read_host(files, build.operator, sdk.load_target(build.arch), resolve)
    except NoHost as error:
        place = f"{_place(error.position)}: " if error.position else ""
        raise InputError(msg("{0}cannot read the host: {1}", place, msg(error.reason))) from None
    signature = host.signature
    calls = stated_calls(settings, signature)
    if not calls:
        flags = " ".join(f"--shape {x.name}=TYPE:DIMS" for x in signature.inputs)
        raise InputError(
            msg("give a call of `{0}`, with `{1}` or with `--tiling`", signature.name, flags)
        )
    return [_as_json(host.launch(call), signature) for call in calls]


def _place(position: Position) -> str:
    return f"{shown_path(position.path)}:{position.line}"


def _nested(fields: Mapping[str, Number]) -> dict[str, Any]:
    """`{"shape": [3]}` for `{"shape[0]": 3}`."""
    whole: dict[Any, Any] = {}
    for name, value in fields.items():
        *steps, last = (int(x) if x.isdigit() else x for x in re.findall(r"\w+", name))
        holder = whole
        for step in steps:
            if not isinstance(holder.get(step, {}), dict):
                holder[step] = {"": holder[step]}  # A lone number, where a structure also starts.
            holder = holder.setdefault(step, {})
        holder[last] = value if math.isfinite(value) else str(value)

    def with_lists(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        items = {key: with_lists(item) for key, item in value.items()}
        return list(items.values()) if items and list(items) == [*range(len(items))] else items

    return dict(with_lists(whole))


def _as_json(launch: Launch, signature: Signature) -> dict[str, Any]:
    made: dict[str, Any] = {"name": launch.call.name, "chip": signature.chip}
    made["status"] = launch.status.value
    if launch.status is Acceptance.OK:
        made |= {
            "key": launch.key,
            "blocks": launch.blocks,
            "workspace": launch.workspace,
            "schedule_mode": launch.schedule_mode,
            "fields": _nested(launch.fields),
            "data": launch.data.hex(),
            "invented": sorted(launch.invented),
        }
    else:
        made |= {"reason": launch.reason, "at": launch.position and _place(launch.position)}
    made["faults"] = [
        {"rule": x.rule, "message": x.message, "at": _place(x.position)} for x in launch.faults
    ]
    return made | {"call": as_case(launch.call, signature)}


def _lines(launch: dict[str, Any], say: Translator) -> Iterator[str]:
    title = ", ".join(filter(None, (launch["name"], launch["chip"]))) + ": "
    if launch["status"] != "ok":
        yield f"{title}{launch['status']}: {say(launch['reason'])} ({launch['at']})"
    else:
        parts = (x for x in ("key", "blocks", "workspace") if launch[x] is not None)
        yield title + ", ".join(f"{x} = {launch[x]}" for x in parts)
        yield from (f"  {name} = {json.dumps(x)}" for name, x in launch["fields"].items())
        if launch["invented"]:
            yield "  " + say(msg("not the vendor's own values: {0}", ", ".join(launch["invented"])))
    yield from (f"  {x['rule']}: {say(x['message'])} ({x['at']})" for x in launch["faults"])
