"""The commands that show one kernel: `events`, `contract` and `report`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator

from ascendlint.cli.arguments import configuration_of
from ascendlint.cli.check import emit, report_problems, require_output_path
from ascendlint.driver.run import Request, run
from ascendlint.driver.selection import kernel_files
from ascendlint.driver.texts import shown_path
from ascendlint.engine import kernels_of
from ascendlint.errors import InputError
from ascendlint.events.printer import format_kernel
from ascendlint.events.program import Kernel
from ascendlint.output import View
from ascendlint.output.language import Translator

_CONTRACT_MARK = "// Written by `ascendlint contract`."


def events(arguments: Namespace) -> int:
    request = _request(arguments)
    printed = [format_kernel(kernel) for kernel in _chosen_kernels(request, arguments)]
    emit("\n\n".join(printed) + "\n", arguments.output)
    return 0


def contract(arguments: Namespace) -> int:
    from ascendlint.checks.contract import contract_of, render

    request = _request(arguments, _CONTRACT_MARK if arguments.format == "cpp" else "")
    contracts = [
        contract_of(kernel, request.settings_for(kernel.position.path))
        for kernel in _chosen_kernels(request, arguments)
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
    kernels = _chosen_kernels(request, arguments)
    emit(report_page(kernels, results, dict(arguments.inputs or ()), view), page)
    print(view.say(f"Wrote {page}"), file=sys.stderr)
    report_problems(results, view.say, arguments.verbose)
    return 2 if results.problems else 0


def _request(arguments: Namespace, own_mark: str = "") -> Request:
    require_output_path(arguments.output, own_mark)
    return Request(
        tuple(arguments.paths),
        configuration_of(arguments),
        cache=not arguments.no_cache,
        cache_folder=arguments.cache_dir,
    )


def _chosen_kernels(request: Request, arguments: Namespace) -> Iterator[Kernel]:
    """Each variant asked for. A kernel is valid until the next file is read."""
    passed_over, any_chosen = [], False
    for path in kernel_files(request):
        for kernel in kernels_of(path, request.settings_for(path)):
            if (
                arguments.kernel in (None, kernel.name)
                and (arguments.variant or "") in kernel.variant
            ):
                any_chosen = True
                yield kernel
            else:
                passed_over.append(kernel.name + (f" ({kernel.variant})" if kernel.variant else ""))
    if passed_over and not any_chosen:
        raise InputError(f"no kernel matches; there are: {'; '.join(passed_over)}")
    if not any_chosen:
        raise InputError(f"no kernel could be read from {', '.join(request.paths)}")
