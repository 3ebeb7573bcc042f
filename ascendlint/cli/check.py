"""`ascendlint PATH...` and `ascendlint verify PATH...`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from functools import partial

from ascendlint.cli import complain
from ascendlint.cli.arguments import configuration_of
from ascendlint.driver.baseline import Baseline, load_baseline
from ascendlint.driver.pool import available_cores
from ascendlint.driver.run import Request, conclude, gather, is_settled, run
from ascendlint.driver.texts import Texts, shown_path, write_atomically
from ascendlint.errors import InputError
from ascendlint.frontend.decoding import text_or_empty
from ascendlint.messages import msg
from ascendlint.output import TERMINAL_FORMATS, View, writer_for
from ascendlint.output.language import Translator
from ascendlint.output.prose import counted
from ascendlint.output.terminal import plain, progress_bar, show
from ascendlint.output.text import text_lines
from ascendlint.project.tree import CODE_SUFFIXES
from ascendlint.results import Results


def check(arguments: Namespace) -> int:
    say = Translator(arguments.lang)
    request = Request(
        tuple(arguments.paths or ["."]),
        configuration_of(arguments),
        deep=arguments.command == "verify",
        jobs=arguments.jobs or available_cores(),
        cache=not arguments.no_cache,
        cache_folder=arguments.cache_dir,
        shard=arguments.shard,
        changed=arguments.changed,
    )
    _refuse_conflicts(arguments)
    require_output_path(arguments.output)
    if arguments.write_baseline:
        return _write_baseline(request, os.path.abspath(arguments.write_baseline), say)
    with progress_bar(say("Checking")) as progress:
        if request.deep:
            from ascendlint.checks.data import progress as tilings

            # Heard only where the analysis runs in this process, as that of a single file does.
            watcher = os.getpid()
            tilings.listener = lambda kernel, done, total: (
                progress(done, total) if os.getpid() == watcher else None
            )
        results = run(request, progress)
    if arguments.fix or arguments.diff:
        from ascendlint.driver.fix import plan_repairs

        with progress_bar(say("Repairing")) as progress:
            plan = plan_repairs(request, results, progress)
        if arguments.diff:
            emit(plan.patch(), arguments.output)
            report_problems(results, say, arguments.verbose)
            template = "--fix would repair {0} of {1}."
            fixable = msg(template, plan.fixed, counted(len(results.findings), "finding"))
            print(say(fixable), file=sys.stderr)
            return results.exit_status or int(plan.fixed > 0)
        if plan.fixed:
            plan.write()
            results = run(request)
            results.fixed = plan.fixed
    view = View(
        say,
        show=frozenset((arguments.show or []) + ["notes"] * request.deep),
        statistics=arguments.statistics,
        verbose=arguments.verbose,
    )
    _present(results, view, arguments)
    report_problems(results, say, arguments.verbose)
    return results.exit_status


def require_output_path(path: str | None, own_mark: str = "") -> None:
    """Refuse a bad `--output` before the work is done.

    A source file is replaced only if it starts with `own_mark`, as the command's own output does.
    """
    if path is None:
        return
    is_source = any(name.endswith(CODE_SUFFIXES) for name in (path, os.path.realpath(path)))
    is_ours = own_mark and text_or_empty(path).startswith(own_mark)
    if is_source and os.path.isfile(path) and os.path.getsize(path) and not is_ours:
        raise InputError(msg("--output would overwrite the source file {0}", path))
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(msg("cannot write {0}: it must be a file in a folder that exists", path))


def emit(document: str | bytes, path: str | None) -> None:
    """Write a document for a program to read: in UTF-8, whatever the locale."""
    data = document.encode(errors="backslashreplace") if isinstance(document, str) else document
    if path is not None:
        write_atomically(path, data)
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    else:
        sys.stdout.write(data.decode(errors="replace"))


def _refuse_conflicts(arguments: Namespace) -> None:
    if arguments.statistics and arguments.format not in TERMINAL_FORMATS and not arguments.output:
        raise InputError(msg("--statistics with --format {0} needs --output", arguments.format))
    if arguments.write_baseline and (arguments.fix or arguments.diff):
        raise InputError("--write-baseline cannot be used with --fix or --diff")


def _present(results: Results, view: View, arguments: Namespace) -> None:
    concise = arguments.format == "concise"
    if arguments.format not in TERMINAL_FORMATS:
        emit(writer_for(arguments.format)(results, view), arguments.output)
    elif arguments.output:
        emit(plain(text_lines(results, view, concise=concise)), arguments.output)
    else:
        show(text_lines(results, view, concise=concise), sys.stdout, arguments.color)
    if arguments.output:
        show(text_lines(results, view, concise=True), sys.stdout, arguments.color)


def report_problems(results: Results, say: Translator, verbose: bool) -> None:
    sys.stdout.flush()
    for problem in results.problems:
        if verbose:
            sys.stderr.write(problem.traceback)
        shown = shown_path(problem.path)
        message = say(problem.message).replace(problem.path, shown)
        complain(message if shown in message else f"{shown}: {message}", say)


def _write_baseline(request: Request, path: str, say: Translator) -> int:
    require_output_path(path)
    is_new = not os.path.isfile(path) or os.path.getsize(path) == 0
    baseline = Baseline(path) if is_new else load_baseline(path)
    with progress_bar(say("Checking")) as progress:
        results = conclude(request, gather(request, progress), {})
    baseline.record(results, Texts(), partial(is_settled, request, results))
    baseline.save()
    findings = counted(baseline.findings.total(), "finding")
    kernels = counted(len(baseline.failed | {owner for owner, *_ in baseline.gaps}), "kernel")
    print(
        say(
            msg("{0} accepts {1}, and {2} not wholly checked.", shown_path(path), findings, kernels)
        )
    )
    report_problems(results, say, verbose=False)
    return 2 if results.problems else 0
