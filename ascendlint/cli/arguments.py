"""The command line's grammar."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ascendlint.driver.config import Configuration
from ascendlint.driver.options import Options, split_define
from ascendlint.output import FORMATS
from ascendlint.output.language import LANGUAGES, language_of
from ascendlint.output.terminal import COLOUR_CHOICES
from ascendlint.version import __version__

Parser = argparse.ArgumentParser
_FLAGS_OF_ALL = ("--lang", "--color", "-v", "--verbose")  # They may stand before the command.
LISTS = ("undecided", "obligations", "gaps")


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _lists(text: str) -> list[str]:
    if not (names := _names(text)) or set(names) - set(LISTS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(LISTS)}")
    return names


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("it must be a whole number, 1 or more")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d+)/(\d+)", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError("write I/N with I from 1 to N, such as 2/4")
    return int(parts[1]), int(parts[2])


def _input_value(text: str) -> tuple[str, int]:
    name, _, value = text.rpartition("=")
    if not name or not re.fullmatch(r"-?\d+", value):
        raise argparse.ArgumentTypeError("write NAME=INTEGER, such as tiles=3")
    return name, int(value)


def _build_flags(parser: Parser) -> None:
    add = parser.add_argument_group("how the kernels are built").add_argument
    add(
        "--arch",
        help="an architecture such as 2201 or 3510, or a product such as ascend910b "
        "(default: read from the project, else 2201)",
    )
    add(
        "--auto-sync",
        choices=("on", "off"),
        help="the compiler's setting (default: read from the build files, else on)",
    )
    add("-I", dest="includes", action="append", metavar="DIR", help="look for headers here")
    add("-D", dest="defines", action="append", metavar="NAME[=VALUE]", help="define a macro")
    add("--tiling", metavar="FILE", help="calls, or the tiling values that the host sends, as JSON")
    add(
        "--shape",
        dest="shapes",
        action="append",
        metavar="NAME=[TYPE:]DIMS",
        help="call the operator with this tensor, such as x=float16:30,8205",
    )
    add("--attr", dest="attrs", action="append", metavar="NAME=VALUE", help="and this attribute")
    add("--model", dest="models", action="append", metavar="FILE", help="your own API table")
    files = parser.add_argument_group("configuration").add_mutually_exclusive_group()
    files.add_argument("--config", metavar="FILE", help="use this, not the nearest ascendlint.toml")
    files.add_argument("--no-config", action="store_true", help="read no configuration file")


def _rule_flags(parser: Parser) -> None:
    add = parser.add_argument_group("rules").add_argument
    for flag, text in (
        ("--select", "add these to the default set"),
        ("--ignore", "turn these off"),
    ):
        add(flag, action="extend", type=_names, metavar="RULES", help=f"ids or families: {text}")
    add("--strict", action="store_true", default=None, help="host obligations become warnings")


def _cache_flags(parser: Parser) -> None:
    add = parser.add_argument_group("cache").add_argument
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", metavar="DIR", help="default: $ASCENDLINT_CACHE_DIR, else your cache folder")


def _output_flag(parser: Parser, text: str = "write to this file") -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=text)


def _check_flags(parser: Parser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files and folders (default: .)")
    _build_flags(parser)
    _rule_flags(parser)

    add = parser.add_argument_group("what fails the run").add_argument
    add("--fail-on", choices=("error", "warning"), help="the least severity (default: error)")
    add("--require-complete", action="store_true", default=None, help="code not understood")
    add("--require-proved", action="store_true", default=None, help="that, or an undecided check")
    add("--baseline", metavar="FILE", help="accept the findings recorded in this file")
    add("--write-baseline", metavar="FILE", help="record today's findings as accepted")

    add = parser.add_argument_group("which files").add_argument
    add("--changed", metavar="REF", help="only the kernels affected by changes since this git ref")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="only part I of N")
    add("-j", "--jobs", type=_positive, metavar="N", help="processes (default: one for each core)")
    _cache_flags(parser)

    add = parser.add_argument_group("repairs").add_mutually_exclusive_group().add_argument
    add("--fix", action="store_true", help="apply each repair that a second check confirms")
    add("--diff", action="store_true", help="print those repairs as a patch, and change nothing")

    add = parser.add_argument_group("output").add_argument
    add("--format", choices=FORMATS, default="text", help="default: text")
    add("--show", action="extend", type=_lists, metavar="|".join(LISTS), help="list these")
    add("--statistics", action="store_true", help="count the findings by rule")
    _output_flag(parser, "write --format to this file, and the concise format to the terminal")


def _kernel_flags(parser: Parser) -> None:
    parser.add_argument("paths", nargs="+", metavar="FILE")
    parser.add_argument("--kernel", metavar="NAME", help="only this entry")
    parser.add_argument("--variant", metavar="TEXT", help="only the variants whose name has this")
    _build_flags(parser)
    _cache_flags(parser)


def _events_flags(parser: Parser) -> None:
    _kernel_flags(parser)
    _output_flag(parser)


def _contract_flags(parser: Parser) -> None:
    _kernel_flags(parser)
    parser.add_argument("--format", choices=("text", "json", "cpp"), default="text")
    text = "leave out the conditions of these rule ids or families"
    parser.add_argument("--ignore", action="extend", type=_names, metavar="RULES", help=text)
    _output_flag(parser)


def _report_flags(parser: Parser) -> None:
    _kernel_flags(parser)
    _rule_flags(parser)
    parser.add_argument(
        "--input",
        dest="inputs",
        action="append",
        type=_input_value,
        metavar="NAME=VALUE",
        help="also draw a run with this tiling field or argument",
    )
    _output_flag(parser, "the page to write (default: FILE's name with .html, in this folder)")


def _tiling_flags(parser: Parser) -> None:
    parser.add_argument("path", metavar="PATH", help="a kernel file, or an operator's folder")
    _build_flags(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    _output_flag(parser)


def _run_flags(parser: Parser) -> None:
    _tiling_flags(parser)
    add = parser.add_argument_group("data").add_argument
    add("--input", dest="inputs", action="append", metavar="NAME=FILE.npy", help="an input's data")
    add("--blocks", type=_positive, metavar="N", help="for a kernel with no host (default: 1)")
    add("--seed", type=int, default=0, help="for the inputs that are not given (default: 0)")
    add("--save", metavar="DIR", help="write each output as DIR/NAME.npy")
    add("--reference", metavar="FILE.py[:FUNCTION]", help="run this Python, and compare with it")
    add("--rtol", type=float, help="the relative tolerance (default: by the output's type)")
    add("--atol", type=float, help="the absolute tolerance (default: by the output's type)")


def _rule_book_flags(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", metavar="ID", help="a rule or a family (default: all)")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def _server_flags(parser: Parser) -> None:
    parser.add_argument("--stdio", action="store_true", help="accepted for editors that pass it")
    _build_flags(parser)
    _rule_flags(parser)


class Command(NamedTuple):
    purpose: str
    handler: str  # Imported only when it runs.
    add_flags: Callable[[Parser], None]


COMMANDS = {
    "check": Command(
        "check Ascend C kernels (the default)", "ascendlint.cli.check:check", _check_flags
    ),
    "verify": Command(
        "check, and follow the data at length: padding, reductions, matmul",
        "ascendlint.cli.check:check",
        _check_flags,
    ),
    "tiling": Command(
        "print the launches that the host computes", "ascendlint.cli.tiling:tiling", _tiling_flags
    ),
    "run": Command(
        "execute an operator on NumPy arrays", "ascendlint.cli.execute:execute", _run_flags
    ),
    "rule": Command(
        "list the rules, or explain one", "ascendlint.cli.rules:rule", _rule_book_flags
    ),
    "events": Command(
        "print a kernel as the checks see it", "ascendlint.cli.inspect:events", _events_flags
    ),
    "contract": Command(
        "print what the host's tiling must guarantee",
        "ascendlint.cli.inspect:contract",
        _contract_flags,
    ),
    "report": Command(
        "draw a kernel's pipes and memory as one offline HTML page",
        "ascendlint.cli.inspect:report",
        _report_flags,
    ),
    "lsp": Command("run the language server over stdio", "ascendlint.lsp:serve", _server_flags),
}


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """The first word may name a command. A file with such a name is written `./rule`."""
    words, first = list(argv), 0
    while first < len(words) and words[first].partition("=")[0] in _FLAGS_OF_ALL:
        first += 2 if words[first] in ("--lang", "--color") else 1
    named = first < len(words) and words[first] in COMMANDS
    command = words.pop(first) if named else "check"
    listing = "\n".join(f"  {name:<10}{entry.purpose}" for name, entry in COMMANDS.items())
    parser = Parser(
        prog=f"ascendlint {command}" if named else "ascendlint",
        usage=None if named else "ascendlint [COMMAND] [OPTIONS] [PATH ...]",
        description=COMMANDS[command].purpose
        if named
        else f"A static verifier and linter for Ascend C kernels.\n\ncommands:\n{listing}",
        epilog="exit status: 0 passed, 1 the gate failed, 2 bad usage, unreadable input or a fault",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"ascendlint {__version__}")
    add("--lang", choices=LANGUAGES, default=language_of(os.environ), help="default: by locale")
    add("--color", choices=COLOUR_CHOICES, default="auto", help="default: auto")
    add(
        "-v", "--verbose", action="store_true", help="say what was read from the project, and where"
    )
    COMMANDS[command].add_flags(parser)
    parser.set_defaults(command=command)
    if "--" in words:  # What follows is paths, which intermixed parsing would take for flags.
        at = words.index("--")
        words[at:] = [f"./{word}" if word.startswith("-") else word for word in words[at + 1 :]]
    return parser.parse_intermixed_args(words)


def options_of(arguments: argparse.Namespace) -> Options:
    given = vars(arguments).get
    options = Options(
        arch=given("arch"),
        auto_sync=None if given("auto_sync") is None else given("auto_sync") == "on",
        includes=tuple(given("includes") or ()),
        defines=tuple(map(split_define, given("defines") or ())),
        tiling=given("tiling"),
        shapes=tuple(given("shapes") or ()),
        attrs=tuple(given("attrs") or ()),
        models=tuple(given("models") or ()),
        select=tuple(given("select") or ()),
        ignore=tuple(given("ignore") or ()),
        strict=given("strict"),
        baseline=given("baseline"),
        fail_on=given("fail_on"),
        require_complete=given("require_complete"),
        require_proved=given("require_proved"),
    )
    return options.checked(os.getcwd())


def configuration_of(arguments: argparse.Namespace) -> Configuration:
    return Configuration(options_of(arguments), arguments.config, search=not arguments.no_config)
