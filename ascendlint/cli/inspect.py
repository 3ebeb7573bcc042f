"""The commands that show one kernel: `events`, `contract` and `report`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from ascendlint.cli.arguments import configuration_of
from ascendlint.cli.check import emit, report_problems, require_output_path
from ascendlint.driver.choice import Choice, chosen_kernels
from ascendlint.driver.run import Request, run
from ascendlint.driver.texts import shown_path
from ascendlint.errors import InputError
from ascendlint.events.printer import format_kernel
from ascendlint.messages import msg
from ascendlint.output import View
from ascendlint.output.language import Translator

_CONTRACT_MARK = "// Written by `ascendlint contract`."


def events(arguments: Namespace) -> int:
    request = _request(arguments)
    printed = [format_kernel(kernel) for kernel in chosen_kernels(request, _choice(arguments))]
    emit("\n\n".join(printed) + "\n", arguments.output)
    return 0


def contract(arguments: Namespace) -> int:
    from ascendlint.contract import contract_of
    from ascendlint.output.contract import render

    request = _request(arguments, _CONTRACT_MARK if arguments.format == "cpp" else "")
    contracts = [
        contract_of(kernel, request.settings_for(kernel.position.path))
        for kernel in chosen_kernels(request, _choice(arguments))
    ]
    emit(
        render(contracts, arguments.format, shorten=shown_path).rstrip("\n") + "\n",
        arguments.output,
    )
    return 0


def report(arguments: Namespace) -> int:
    from ascendlint.output.report import report_page

    name = os.path.splitext(os.path.basename(os.path.abspath(arguments.paths[0])))[0]
    page = arguments.output = arguments.output or f"{name}.html"
    request, view = _request(arguments), View(Translator(arguments.lang))
    results = run(request)
    units = [unit for report in results.reports for unit in report.units]
    is_launched = results.findings or any(unit.launches for unit in units)
    if (arguments.shapes or arguments.attrs) and units and not is_launched:
        raise InputError(msg("the call cannot be drawn: {0}", msg(units[0].no_launch)))
    inputs = dict(arguments.inputs or ())
    emit(report_page(request, results, view, _choice(arguments), inputs), page)
    print(view.say(msg("Wrote {0}", page)), file=sys.stderr)
    report_problems(results, view.say, arguments.verbose)
    return 2 if results.problems else 0


def _choice(arguments: Namespace) -> Choice:
    return Choice(arguments.kernel, arguments.variant)


def _request(arguments: Namespace, own_mark: str = "") -> Request:
    require_output_path(arguments.output, own_mark)
    return Request(
        tuple(arguments.paths),
        configuration_of(arguments),
        cache=not arguments.no_cache,
        cache_folder=arguments.cache_dir,
    )
