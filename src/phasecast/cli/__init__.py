"""The `phasecast` command: arguments and printing, nothing else.

Commands import the library inside their bodies, so that `--help` never waits for torch.
"""

from phasecast.cli.app import app, main

__all__ = ["app", "main"]
