"""The tutorial runs, and the commands, configs and links of every page are valid."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
import typer

from emorun.cli.main import create_app
from emorun.config.loader import CONFIG_TYPES, build_config
from emorun.config.parser import parse_yaml
from emorun.config.reference import render_reference
from tests.factories.cli import invoke_cli
from tests.factories.paths import PROJECT_DIRECTORY
from tests.factories.tables import make_study

DOCS_DIRECTORY = PROJECT_DIRECTORY / "docs"
PAGES = [PROJECT_DIRECTORY / "README.md", *sorted(DOCS_DIRECTORY.rglob("*.md"))]
FENCE_PATTERN = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def list_blocks(text, *languages):
    return [content for language, content in FENCE_PATTERN.findall(text) if language in languages]


def list_commands(text):
    """Return the arguments of each `emorun` command in the shell blocks of `text`."""
    lines = "".join(list_blocks(text, "sh", "bash", "shell", "console", "")).replace("\\\n", " ")
    pattern = r"(?:^|&& )\s*(?:\$ )?(?:\S*/)?emorun (.*?)(?= &&| \| | > |$)"
    return [shlex.split(line, comments=True) for line in re.findall(pattern, lines, re.MULTILINE)]


def list_inline_commands(text):
    """Return the arguments of each `emorun ...` code span, which may be incomplete."""
    spans = re.findall(r"`([^`]+)`", FENCE_PATTERN.sub("", text))
    return [re.sub(r"[\[\]]", "", span).split()[1:] for span in spans if span.startswith("emorun ")]


def check_command(arguments, *, is_complete):
    """Check that the command and its options exist and, if `is_complete`, that the parser accepts them."""
    command, arguments = typer.main.get_command(create_app()), list(arguments)
    while hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
        name = arguments.pop(0)
        assert name in command.commands, f"no command {name!r}"
        command = command.commands[name]
    options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
    for name in (argument.partition("=")[0] for argument in arguments if re.match(r"--?[a-z]", argument)):
        assert name in options, f"{command.name} has no option {name}"
    if is_complete and not {"--help", "--version"} & set(arguments):
        command.make_context(command.name, arguments)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE_PATTERN.sub("", page.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (DOCS_DIRECTORY / "tutorial.md").read_text("utf-8")
    study = make_study(n_subjects=5).assign(Age=lambda frame: 20 + frame.index // 6)
    study[list_blocks(text, "text")[0].splitlines()[0].split(",")].to_csv("study.csv", index=False)
    new_subjects = make_study(seed=1)
    new_subjects.drop(columns="Condition").to_csv("new_subjects.csv", index=False)
    Path("classifiers.yaml").write_text(*list_blocks(text, "yaml"), encoding="utf-8")

    for arguments in list_commands(text):
        invoke_cli(*arguments)

    for name in ("study", "standardized", "classifiers"):
        assert Path("results", name, "report.html").is_file()
    assert set(pd.read_csv("results/classifiers/accuracy.csv")["model"]) == {"lda", "svm", "tree", "best"}
    assert (pd.read_csv("predictions.csv")["y_pred"] == new_subjects["Condition"]).mean() > 0.75


@for_each_page
def test_documented_commands_parse(page):
    text = page.read_text("utf-8")
    for arguments in list_commands(text):
        check_command(arguments, is_complete=True)
    for arguments in list_inline_commands(text):
        check_command(arguments, is_complete=False)


@pytest.mark.parametrize(
    "line", ["emorun lauch a.yaml", "emorun run a.yaml --job 2", "$ emorun train a.yaml"]
)
def test_invalid_command_is_detected(line):
    [arguments] = list_commands(f"```sh\n{line}\n```")
    with pytest.raises(Exception, match=r"no command|no option|Missing"):
        check_command(arguments, is_complete=True)


def list_config_blocks():
    """Return the page name and the content of each YAML block."""
    return [
        (page.name, block) for page in PAGES for block in list_blocks(page.read_text("utf-8"), "yaml", "yml")
    ]


def test_documented_configs_validate():
    """Every YAML block is a complete config, and each kind of config has an example."""
    config_types = set()
    for page_name, block in list_config_blocks():
        settings, lines = parse_yaml(block, page_name)
        config_types.add(type(build_config(settings, source=page_name, lines=lines)))
    assert config_types == set(CONFIG_TYPES.values())


@for_each_page
def test_relative_links_resolve(page):
    text = re.sub(r"`[^`]*`", "code", FENCE_PATTERN.sub("", page.read_text("utf-8")))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", text):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


def test_config_reference_is_current():
    assert (DOCS_DIRECTORY / "config.md").read_text("utf-8") == render_reference(), "Run `make docs`."
