"""`ascendlint lsp`: a language server over the same engine, made to run beside clangd."""

from __future__ import annotations

import os
from argparse import Namespace


def serve(arguments: Namespace) -> int:
    from ascendlint.cli.arguments import options_of
    from ascendlint.lsp.jobs import Setup
    from ascendlint.lsp.server import Session

    # Workers start as `python -c`, which would import modules from the user's project folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    setup = Setup(options_of(arguments), arguments.config, not arguments.no_config, arguments.lang)
    return Session(setup).run()
