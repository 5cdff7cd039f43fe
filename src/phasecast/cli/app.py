"""The list of commands, and the one place where errors become a line of text."""

import signal
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Any, NoReturn

import click

from phasecast import __version__
from phasecast.batch.stopping import lack_of_memory, stopping_as_interrupt
from phasecast.cli import completion
from phasecast.cli.demo import demo
from phasecast.cli.evaluate import evaluate
from phasecast.cli.export import export
from phasecast.cli.generate import generate
from phasecast.cli.motion import motion
from phasecast.cli.objects import objects
from phasecast.cli.options import with_sharp_shares
from phasecast.cli.predict import predict
from phasecast.cli.progress import note
from phasecast.cli.train import train
from phasecast.errors import InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order given

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # on which Click would print a line
            ctx.exit(128 + signal.SIGINT)


@click.group(
    cls=_Commands,
    commands=[demo, predict, evaluate, motion, objects, train, generate, export],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True},
)
@click.version_option(__version__, message="phasecast %(version)s", help="Show the version.")
@completion.install
@completion.show
def app() -> None:
    """Predict the next frames of any image sequence from local phase differences."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit: 0 if it worked, 1 for bad input, 2 for bad usage, 128 + a signal."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # a file's name need not fit the terminal's encoding
    try:
        with stopping_as_interrupt() as received:
            status = app(
                with_sharp_shares(arguments) or ["--help"], prog_name="phasecast", standalone_mode=False
            )
    except click.ClickException as error:
        _fail(f"{error.format_message()} (see --help)", error.exit_code)
    except (InputError, OSError) as error:
        _fail(str(error), 1)
    except Exception as error:
        if not (message := lack_of_memory(error)):
            raise
        _fail(message, 1)
    sys.exit(128 + received[0] if received else status or 0)


def _fail(message: str, status: int) -> NoReturn:
    note(message)
    sys.exit(status)
