"""Every sample in the README and docs/ is run or loaded, and every link and flag exists."""

import functools
import os
import re
import subprocess
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest

from lab.client import Client
from lab.gateway import REPOSITORY, heddle
from manual import PAGES, Command, anchors, blocks_of, lacking, prose
from stages import STAGES, Stage, demo

BLOCKS = [block for page in sorted(PAGES) for block in blocks_of(page)]


def of_language(*languages):
    blocks = [block for block in BLOCKS if block.language in languages]
    return pytest.mark.parametrize("block", blocks, ids=str)


def check_offline(config, *flags):
    done = heddle("check", "--offline", "--config", config, *flags)
    assert done.returncode == 0, done.stderr


def properties(text):
    return {it.findtext("name"): it.findtext("value") for it in ElementTree.fromstring(text)}


def test_each_block_is_of_a_kind_that_is_tested():
    # A text block is a diagram, which has nothing to run.
    tested = ("sh", "console", "toml", "xml", "text")

    assert [str(block) for block in BLOCKS if block.language not in tested] == []


def pages_with_commands():
    pages = sorted({it.page for it in BLOCKS if it.is_shell and not it.is_long})
    slow = {it.page for it in BLOCKS if it.is_shell and "spark-submit" in it.text}
    return [pytest.param(it, marks=pytest.mark.slow) if it in slow else it for it in pages]


@pytest.mark.parametrize("page", pages_with_commands())
def test_the_commands_of_a_page_work_in_their_order(page, request, tmp_path):
    with ExitStack() as cleanup:
        stage = Stage(tmp_path, cleanup)
        STAGES.get(page, demo)(stage, request)
        stage.play(page)


@pytest.mark.long
@pytest.mark.timeout(4 * 3600)
@pytest.mark.parametrize("block", [block for block in BLOCKS if block.is_long], ids=str)
def test_a_long_sample_works(block, tmp_path):
    script = "\n".join(command.line for command in block.commands())
    environment = {key: value for key, value in os.environ.items() if key != "HEDDLE_BIN"}

    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script.replace("/tmp/lab", str(tmp_path))],
        cwd=REPOSITORY,
        env=environment,
        check=True,
    )


@of_language("toml")
def test_a_config_loads(block, tmp_path):
    text = block.text.replace("/etc/hadoop/west", str(REPOSITORY / "router-config/west"))
    # What a fragment takes for granted.
    if "[proxy_users" in text and "[kerberos]" not in text:
        text += '[kerberos]\nkeytab = "k"\nprincipal = "heddle@EXAMPLE.COM"\n'
    members = [f"--cluster={name}={name}" for name in ("east", "west") if f"s.{name}]" not in text]
    (tmp_path / "heddle.toml").write_text(text)

    check_offline(tmp_path / "heddle.toml", *members)


@pytest.mark.parametrize(
    "path", sorted(REPOSITORY.glob("router-config/**/*.toml")), ids=os.path.basename
)
def test_a_config_in_the_repository_loads(path):
    check_offline(path)


@of_language("xml")
def test_hadoop_loads_a_property_and_it_is_one_that_the_labs_set(block, tmp_path):
    labs = "".join(path.read_text() for path in REPOSITORY.glob("tests/*/*.py"))
    text = f"<configuration>{block.text}</configuration>"
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/core-site.xml").write_text(text)

    loaded = properties(Client(tmp_path / "conf").run("org.apache.hadoop.conf.Configuration"))

    assert properties(text)
    assert properties(text).items() <= loaded.items()
    assert [name for name in properties(text) if f'"{name}"' not in labs] == []


@functools.cache
def help_of(*subcommands):
    done = heddle(*subcommands, "--help")
    assert done.returncode == 0, f"there is no heddle {' '.join(subcommands)}"
    return done.stdout


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_commands_and_flags_in_the_text_exist(page):
    for span in re.findall(r"`heddle ([^`]+)`", prose(page)):
        path = ()
        for word in span.split():
            if "Commands:" not in help_of(*path) or not re.fullmatch("[a-z][a-z-]*", word):
                break
            path += (word,)
        for flag in re.findall(r"--[a-z-]+", span):
            assert re.search(rf"{flag}(?![\w-])", help_of(*path)), span
        help_of(*path)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_links_and_the_files_that_a_page_names_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        path = PAGES[page].parent / (target or page)
        assert path.exists(), target
        assert not anchor or anchor in anchors(path.name), f"{target}#{anchor}"
    text = PAGES[page].read_text()
    for path in re.findall(r"(?<![\w/])(?:benches|tests|router-config)/[\w./-]*\w", text):
        assert (REPOSITORY / path).exists(), path


def test_the_manual_lists_every_page_and_every_test_file():
    readme, testing = PAGES["README.md"].read_text(), prose("testing.md")

    assert [page for page in PAGES if f"(docs/{page})" not in readme] == ["README.md"]
    files = [path.name for path in REPOSITORY.glob("tests/interop/test_*.py")]
    assert [name for name in files if f"`{name}`" not in testing] == []


def test_a_wrong_sample_fails(tmp_path):
    assert lacking(["a 1", "…", "b …"], "a  22\nb c", exact=False) is None
    assert lacking(["a 1"], "a 22", exact=True) == "a 1"
    assert lacking(["b", "a"], "a\nb", exact=False) == "a"
    assert not Command("cargo test --nonsense", []).is_run_by_ci
    with ExitStack() as cleanup:
        stage = Stage(tmp_path, cleanup)
        stage.start("sim")
        for line in (
            "heddle nonsense | cat",
            "x=$(curl -s http://127.0.0.1:8088/nonsense)",
            "curl -s http://127.0.0.1:8088/ws/v1/cluster/info | jq .nonsense",
        ):
            with pytest.raises(AssertionError):
                stage.run(Command(line, []))
