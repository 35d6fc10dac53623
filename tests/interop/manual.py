"""The README and the pages of docs/, and the samples in them."""

import re
import shlex
import textwrap
from dataclasses import dataclass

from lab.gateway import REPOSITORY

PAGES = {page.name: page for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]}
FENCE = re.compile(r"^( *)(`{3,}|~{3,})(.*)\n((?:.*\n)*?)\1\2$", re.MULTILINE)
# A block with one of these takes minutes, and runs in the checkout.
LONG = re.compile(r"benches/|fuzz/run|--ignored|--release(?! -- demo)|tests/yarnlab")
# The scripts whose own lines stand for a sample.
CI = (REPOSITORY / ".ci/run").read_text()
INSTALL = (REPOSITORY / "tests/install.py").read_text()


@dataclass(frozen=True)
class Command:
    line: str
    # The output that the page shows for it.
    shown: list[str]

    @property
    def words(self):
        return shlex.split(self.line.replace("\\\n", " "), comments=True)

    @property
    def is_run_by_ci(self):
        """Whether it is a line of .ci/run, or of the install check that .ci/run starts."""
        line, own = " ".join(self.words), [it.strip() for it in CI.splitlines()]
        installs = any(it.startswith("tests/install.py") for it in own)
        if line == "cargo test":
            return any(" cargo test --locked" in it and "--ignored" not in it for it in own)
        return line in own or (installs and f'"{line}"' in INSTALL)


@dataclass(frozen=True)
class Block:
    page: str
    number: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.number}"

    @property
    def is_shell(self):
        return self.language in ("sh", "console")

    @property
    def is_long(self):
        return self.is_shell and bool(LONG.search(self.text))

    def commands(self):
        """In a console block, a command starts with `$ `, and its output follows."""
        commands, lines = [], iter(self.text.splitlines())
        for line in lines:
            if self.language == "console" and not line.startswith("$ "):
                commands[-1].shown.append(line)
                continue
            while not _is_whole(line):
                line += f"\n{next(lines)}"
            commands.append(Command(line.removeprefix("$ "), []))
        return [command for command in commands if command.words]


def _is_whole(line):
    try:
        shlex.split(line, comments=True)
    except ValueError:
        return False
    return True


def blocks_of(page):
    text = PAGES[page].read_text()
    assert "```" not in prose(page), f"{page} has a fence that does not end"
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[3], textwrap.dedent(found[4]))
        for found in FENCE.finditer(text)
    ]


def prose(page):
    return FENCE.sub("", PAGES[page].read_text())


def anchors(page):
    titles = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def lacking(shown, output, exact):
    """Return the first line of `shown` that `output` does not have in its turn.

    `…` stands for any text. Unless `exact`, so does a number for any other.
    """

    def plain(line):
        return " ".join((line if exact else re.sub(r"\d+", "0", line)).split())

    rest = iter(map(plain, output.splitlines()))
    for line in shown:
        pattern = ".*".join(map(re.escape, plain(line).split("…")))
        if plain(line) not in ("", "…") and not any(re.fullmatch(pattern, it) for it in rest):
            return line
    return None
