"""`ascendlint lsp`: a language server over the same engine, made to run beside clangd."""

from __future__ import annotations

from argparse import Namespace


def serve(arguments: Namespace) -> int:
    from ascendlint.cli.arguments import options_of
    from ascendlint.lsp.jobs import Setup
    from ascendlint.lsp.server import Session

    setup = Setup(options_of(arguments), arguments.config, not arguments.no_config, arguments.lang)
    return Session(setup).run()
