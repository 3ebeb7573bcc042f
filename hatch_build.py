"""Compiles the hot modules with mypyc if ASCENDLINT_COMPILE=1. Otherwise the wheel is pure Python.

Both builds run the same source. The work is done on a copy, since an extension left in the
checkout would be imported in place of a file that was edited later.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "ascendlint"
_SETUP = """\
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mypyc.build import mypycify
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class InParallel(build_ext):
    def build_extensions(self):
        whole = self.compiler.compile

        def each(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                made = pool.map(lambda source: whole([source], **options), sources)
                return [path for paths in made for path in paths]

        if os.name == "posix":  # Microsoft's compiler is set up by its first call.
            self.compiler.compile = each
        super().build_extensions()


# mypyc shows the garbage collector an attribute once for each class that declares it. Where a
# subclass declares one again, the collector counts too many references and clears live objects.
def visit_each_once(function):
    kept = []
    for line in function[0].splitlines(keepends=True):
        if "Py_VISIT(" not in line or line not in kept:
            kept.append(line)
    return "".join(kept)


modules = mypycify(
    {arguments!r},
    opt_level={level!r},
    debug_level="0",
    multi_file=True,
    group_name="{package}.compiled",
)
for source in Path("build").rglob("*.c"):
    text = source.read_text(encoding="utf-8")
    text = re.sub(r"_traverse\\(.*\\n{{\\n(?: .*\\n)*", visit_each_once, text)
    source.write_text(text, encoding="utf-8")
for module in modules:
    module.include_dirs.append("build/{package}")
modules.append(Extension("{package}.arenas", ["{package}/arenas.c"]))
setup(name="{package}", packages=[], ext_modules=modules, cmdclass=dict(build_ext=InParallel))
"""


class CompileHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return list(self.config["compiler"]) if _is_wanted() else []

    def initialize(self, version: str, build_data: dict) -> None:
        if not _is_wanted() or version == "editable":
            return
        self._scratch = tempfile.TemporaryDirectory()
        copy = Path(self._scratch.name)
        shutil.copytree(Path(self.root, PACKAGE), copy / PACKAGE)
        for built in compile_in(copy, self.config["modules"], self.config["but"]):
            build_data["force_include"][str(built)] = built.relative_to(copy).as_posix()
        build_data.update(pure_python=False, infer_tag=True)


def _is_wanted() -> bool:
    return os.environ.get("ASCENDLINT_COMPILE") == "1"


def compile_in(folder: Path, patterns: list[str], but: list[str]) -> list[Path]:
    """Build extensions beside the package's sources in `folder`, and list them."""
    package = folder / PACKAGE

    def matching(globs: list[str]) -> set[Path]:
        return {path for pattern in globs for path in package.glob(f"{pattern}.py")}

    chosen = matching(patterns) - matching([*but, "**/__init__"])
    for path in sorted(chosen):
        if "cached_property" in path.read_text(encoding="utf-8"):
            raise RuntimeError(f"{path.name} uses cached_property, which mypyc does not cache")
    # Of the runtime dependencies a build has only tree-sitter, as compiled modules use its types.
    arguments = ["--ignore-missing-imports", "--follow-imports=silent"]
    arguments += sorted(path.relative_to(folder).as_posix() for path in chosen)
    level = os.environ.get("ASCENDLINT_OPTIMISE", "2")
    script = _SETUP.format(arguments=arguments, level=level, package=PACKAGE)
    (folder / "setup.py").write_text(script, encoding="utf-8")
    command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
    if subprocess.run(command, cwd=folder).returncode:
        raise RuntimeError(
            "compiling failed; it needs a C compiler and Python's headers. "
            "Unset ASCENDLINT_COMPILE to install the pure-Python build"
        )
    return sorted(package.rglob(f"*{EXTENSION_SUFFIXES[0]}"))
