import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("mo", "plain,motion"),
        ("motion a.mp4 --arr", "plain,--arrows"),
        ("predict --model fa", "plain,fast"),
        ("predict --model my", "file,my"),
        ("predict cl", "file,cl"),
    ],
)
def test_a_shell_is_answered_without_torch(typed, offered):
    words = {"COMP_WORDS": f"phasecast {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = os.environ | words | {"_PHASECAST_COMPLETE": "bash_complete"}
    command = [sys.executable, "-X", "importtime", "-m", "phasecast"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert result.stdout.split() == [offered]
    assert not {line.split("|")[-1].strip() for line in result.stderr.splitlines()} & {"torch", "numpy"}


@pytest.fixture
def use_shell(monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return lambda shell: monkeypatch.setattr("shellingham.detect_shell", lambda: (shell, f"/bin/{shell}"))


@pytest.mark.parametrize(("shell", "text"), [("zsh", "#compdef phasecast"), ("pwsh", "powershell_complete")])
def test_the_script_for_a_shell_is_printed(run, use_shell, shell, text):
    use_shell(shell)
    status, out, _ = run("--show-completion")
    assert (status, text in out) == (0, True)


def test_installing_twice_adds_one_line_to_the_profile(run, use_shell, tmp_path):
    use_shell("bash")
    (tmp_path / ".bashrc").write_bytes(b"# caf\xe9")
    assert [run("--install-completion")[0] for _ in range(2)] == [0, 0]
    script = tmp_path / ".bash_completions" / "phasecast.sh"
    assert "bash_complete" in script.read_text()
    assert (tmp_path / ".bashrc").read_bytes() == b"# caf\xe9\nsource '%b'\n" % bytes(script)


@pytest.mark.parametrize(("shell", "cause"), [("tcsh", "tcsh"), ("pwsh", "--show-completion")])
def test_a_shell_that_cannot_be_set_up_gets_one_line(refused, use_shell, shell, cause):
    use_shell(shell)
    assert cause in refused("--install-completion")
