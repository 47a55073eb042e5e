"""Each user is told of options as they would type them: as keywords, or as `--options`."""

import ast
import json
import re
from pathlib import Path

import pytest
from support import block, command, request, write_lines
from support.logs import MAIN, body, session
from support.scenarios import GOOD
from support.sessions import used

import cachecast
from cachecast.cli import commands

PACKAGE = Path(cachecast.__file__).parent
OPTION = re.compile(r"(?<![\w-])--[a-z]")
GUESS = {"model": "gpt-4o", "prefix": "9k"}
SET = ('set=["log.', "--set ")


@pytest.fixture
def inputs(here):
    (here / "s.yaml").write_text(GOOD)
    (here / "a.json").write_text(json.dumps(body() | {"model": None}))
    write_lines(here / "agent.jsonl", session("a", MAIN))
    write_lines(here / "trace.jsonl", [request(0, block("a", 3000, "10m"))])
    write_lines(here / "own.jsonl", [used(0, 0, 5000, model="prod")])
    write_lines(here / "other.jsonl", [{"timestamp": 0, "size": 5}])


def said_in_python(name, arguments, keywords):
    try:
        report = getattr(cachecast, name)(*arguments, **keywords)
    except cachecast.InputError as error:
        return str(error)
    return "\n".join([report.to_markdown(), *report.notes])


def said_in_a_shell(name, arguments, keywords):
    words = [name, *arguments]
    for keyword, value in keywords.items():
        words += [f"--{keyword.replace('_', '-')}", value]
    if name == "replay":
        words.append("--notes")
    return command(*(word for word in words if word is not True)).err


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "spellings"),
    [
        ("run", ["s.yaml"], {"jobs": 0}, ("`jobs`", "--jobs")),
        ("run", ["s.yaml"], {"seed": -1}, ("`seed`", "--seed")),
        ("run", ["s.yaml"], {"by": "colour"}, ("`by`", "--by")),
        ("run", ["s.yaml"], {"set": "traffic"}, ("`set`", "--set")),
        ("run", ["s.yaml"], {"set": "model=x"}, ("`cachecast.models()`", "`cachecast models`")),
        ("sweep", ["s.yaml"], {"vary": "traffic.cases"}, ("`vary`", "--vary")),
        ("sweep", ["s.yaml"], {"vary": "seed=1..9", "points": 0}, ("`points`", "--points")),
        ("optimize", ["s.yaml"], {"write": "a.json"}, ("`force`", "--force")),
        ("optimize", ["agent.jsonl"], {"write": "new.yaml"}, ("`write`", "--write")),
        ("estimate", [], GUESS, ("`rate`", "--rate")),
        ("estimate", [], GUESS | {"requests": 9, "hit_rate": 9}, ("`hit_rate`", "--hit-rate")),
        ("replay", ["agent.jsonl"], {}, ("`blind`", "--blind")),
        ("replay", ["agent.jsonl"], {"blind": True}, ("`calibrate`", "--calibrate")),
        ("replay", ["agent.jsonl"], {"ttl": "soon"}, ("`ttl`", "--ttl")),
        ("replay", ["trace.jsonl"], {}, ("`model`", "--model")),
        ("replay", ["own.jsonl"], {}, SET),
        ("replay", ["other.jsonl"], {}, SET),
        ("fit", ["agent.jsonl"], {"model": "gpt-4o"}, ("`model`", "--model")),
        ("models", [], {"as_of": "soon"}, ("`as_of`", "--as-of")),
        ("diff", ["a.json", "a.json"], {}, ("`model`", "--model")),
    ],
)
def test_errors_and_notes(inputs, name, arguments, keywords, spellings):
    keyword, option = spellings
    # The command line goes first, to show that its wording does not outlast it.
    in_a_shell = said_in_a_shell(name, arguments, keywords)
    in_python = said_in_python(name, arguments, keywords)
    assert option in in_a_shell and keyword not in in_a_shell
    assert keyword in in_python and not OPTION.search(in_python)


def test_a_setting_that_python_is_told_of_works_as_it_is_written(inputs):
    _, _, setting = said_in_python("replay", ["own.jsonl"], {}).partition("set=")
    changes = ast.literal_eval(setting.replace("NAME", "prod").replace("LISTED", "claude-opus-5"))
    assert cachecast.replay("own.jsonl", set=changes).results["model"][0] == "claude-opus-5"


@pytest.fixture(scope="module")
def nodes():
    """The syntax of all the source but that of the two command lines, ours and pytest's."""
    own = ("cli", "pytest_plugin")
    paths = [path for path in PACKAGE.rglob("*.py") if path.parent.name not in own]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def test_no_other_source_spells_an_option(nodes):
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
    texts.append((PACKAGE / "providers/catalogue.toml").read_text("utf-8"))
    assert [text for text in texts if isinstance(text, str) and OPTION.search(text)] == []


def test_every_option_that_a_message_names_is_both_a_keyword_and_an_option(nodes):
    named = {
        node.args[0].value
        for node in nodes
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("option", "wording.option")
        and isinstance(node.args[0], ast.Constant)
    }
    in_both = set()
    for name in set(cachecast.__all__) & set(vars(commands)):
        keywords = getattr(cachecast, name).__annotations__
        in_both |= keywords.keys() & getattr(commands, name).__annotations__.keys()
    assert named and named <= in_both
