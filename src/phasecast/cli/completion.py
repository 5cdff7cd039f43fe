"""The options that set up Tab in a shell. Click writes the script, and answers it."""

import os
from collections.abc import Callable
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from phasecast.cli.options import Decorator
from phasecast.errors import InputError

# In the home folder: the script, and any profile with the line that loads it.
_PLACES = {
    "bash": (".bash_completions/phasecast.sh", ".bashrc", "source '{}'"),
    "zsh": (".zfunc/_phasecast", ".zshrc", "fpath+=~/.zfunc; autoload -Uz compinit; compinit"),
    "fish": (".config/fish/completions/phasecast.fish", None, ""),
}


def _option(name: str, action: Callable[[str, str], None], help: str) -> Decorator:
    """Return a flag that calls `action` with the current shell and its script, and exits."""

    def act(context: click.Context, option: click.Parameter, wanted: bool) -> None:
        if not wanted or context.resilient_parsing:
            return
        shell = _current_shell()
        if not (completer := get_completion_class(shell)):
            raise InputError(f"there is no completion for {shell}; use bash, zsh, fish or PowerShell")
        action(shell, completer(context.command, {}, "phasecast", "_PHASECAST_COMPLETE").source())
        context.exit()

    return click.option(name, is_flag=True, expose_value=False, callback=act, help=help)


def _current_shell() -> str:
    import shellingham

    try:
        return shellingham.detect_shell()[0].replace("pwsh", "powershell")
    except shellingham.ShellDetectionFailure:
        return "an unknown shell"


def _install(shell: str, script: str) -> None:
    if shell not in _PLACES:
        raise InputError(f"for {shell}, add what `phasecast --show-completion` prints to your profile")
    name, profile, line = _PLACES[shell]
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(script, "utf-8")
    if profile:
        _add_once(Path.home() / profile, os.fsencode(line.format(path)))
    print(f"Installed completion for {shell} in {path}; it takes effect in a new terminal")


def _add_once(profile: Path, line: bytes) -> None:
    if not (profile.exists() and line in profile.read_bytes()):
        with profile.open("ab") as file:
            file.write(b"\n%b\n" % line)


install = _option("--install-completion", _install, "Install completion for the current shell.")
show = _option(
    "--show-completion",
    lambda shell, script: print(script),
    "Show completion for the current shell, to copy it or customize the installation.",
)
