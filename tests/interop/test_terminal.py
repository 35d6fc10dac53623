"""`heddle top` and the completions, in a real terminal with bash."""

import os
import signal
import subprocess

import pytest

from lab.gateway import Server, heddle, heddle_binary
from lab.ports import HOST
from lab.waiting import until


class Terminal:
    def __init__(self, folder):
        self._socket = folder / "tmux"
        path = f"PATH={heddle_binary().parent}:{os.environ['PATH']}"
        self.tmux("new-session", "-d", "-x", "140", "-y", "40", "env", path, "bash", "--norc")

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def type(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, *texts, lacks="\0"):
        def screen():
            screen = self.tmux("capture-pane", "-p")
            return all(text in screen for text in texts) and lacks not in screen and screen

        return until(screen, f"{texts} on the screen", seconds=60)


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


@pytest.fixture
def demo(tmp_path, ports):
    demo = Server(
        tmp_path, ["demo", *(f"--{it}={HOST}:{next(ports)}" for it in ("http", "rpc", "scheduler"))]
    )
    yield demo
    demo.kill()


def start_top(terminal, demo):
    top = f"heddle top --interval 500ms --url {demo.addresses['http']}"
    verdict = 'echo "ended $? $([ "$(stty -g)" = "$modes" ] && echo restored)"'
    terminal.type(f"modes=$(stty -g); {top}; {verdict}", "Enter")
    terminal.shows("Members (3)", "root.default", "application_", "█")


def assert_restored(terminal):
    terminal.shows("ended 0 restored", lacks="Members")
    assert terminal.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{wrap_flag}") == "011\n"


def test_top_follows_keys_and_outlasts_a_resize_and_the_gateway(terminal, demo):
    start_top(terminal, demo)

    terminal.type("3", "Right")
    terminal.shows("Of guarantee▼", "root.prod.etl", lacks="application_")
    terminal.tmux("resize-window", "-x", "50", "-y", "8")
    terminal.shows("rows 1-3", lacks="State")
    terminal.type("Down")
    terminal.shows("rows 2-4")
    demo.kill()
    terminal.shows("STALE", "root")
    demo.start()
    terminal.shows("root", lacks="STALE")
    terminal.type("q")

    assert_restored(terminal)


def test_top_restores_the_terminal_when_it_is_told_to_stop(terminal, demo):
    start_top(terminal, demo)
    shell = terminal.tmux("display", "-p", "#{pane_pid}").strip()

    with open(f"/proc/{shell}/task/{shell}/children") as children:
        os.kill(int(children.read()), signal.SIGTERM)

    assert_restored(terminal)


def test_bash_completes_commands_flags_and_values(terminal):
    terminal.type("source <(heddle completions bash); echo sourced $?", "Enter")
    terminal.shows("sourced 0")

    terminal.type("heddle clu", "Tab", "dr", "Tab", "east --w", "Tab", "--log-format j", "Tab")

    terminal.shows("heddle cluster drain east --wait --log-format json")


@pytest.mark.parametrize("shell", ["zsh", "fish", "elvish", "powershell"])
def test_other_shells_get_a_script_too(shell):
    assert "config-schema" in heddle("completions", shell).stdout
