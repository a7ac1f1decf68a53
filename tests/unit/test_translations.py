import ast
import inspect
import json
import re
from pathlib import Path
from typing import get_args

import click
import pytest

import agnes_mcp
from agnes_mcp import domain
from agnes_mcp.cli.main import root
from agnes_mcp.config.builtin import AGNES_REGIONS
from agnes_mcp.messages import catalog

PAGE, CARD = (Path(agnes_mcp.__file__).parent / folder for folder in ("console/page", "server/view"))
CONSOLE_WORDS = {name: json.loads((PAGE / f"words/{name}.json").read_text("utf-8")) for name in ("en", "zh")}
CARD_WORDS = json.loads((CARD / "words.json").read_text("utf-8"))
# Keys that the scripts put together from a value, with the values that the server can send.
FAMILIES = {
    "anchor": get_args(domain.Anchor),
    "error": get_args(domain.ErrorCode),
    "nav": [view.stem for view in (PAGE / "views").glob("*.js") if view.stem not in ("providers", "setting")],
    "part": ["images", "previews", "references", "database"],
    "plan": get_args(domain.Subscription),
    "region": AGNES_REGIONS,
    "status": get_args(domain.Status),
    "wait": get_args(domain.Wait.__annotations__["reason"]),
}


def script(folder):
    return "".join(path.read_text("utf-8") for path in folder.rglob("*.js"))


def named(text):
    return set(re.findall(r'\bt\("([\w.]+)"', text))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_translation_is_missing_or_unused(language):
    built = {
        f"{family}.{value}" for family in re.findall(r"\bt\(`(\w+)\.\$", script(PAGE)) for value in FAMILIES[family]
    }
    assert set(CONSOLE_WORDS[language]) == named(script(PAGE)) | built
    assert set(CARD_WORDS[language]) == named(script(CARD)) | {*FAMILIES["status"], "forgotten"}


@pytest.mark.parametrize("words", [CONSOLE_WORDS, CARD_WORDS], ids=["console", "card"])
def test_both_languages_have_the_same_placeholders(words):
    english, chinese = ({key: set(re.findall(r"{\w+}", text)) for key, text in words[name].items()} for name in words)
    assert english == chinese


SOURCE = Path(agnes_mcp.__file__).parent
FILES = {path.stem for path in (SOURCE / "messages").glob("*.toml")} - {"help", "names"}
MESSAGES = {f"{file}.{name}": entry for file in FILES for name, entry in catalog(file).items()}
# Keys that the code puts together from a value.
STATES = {*get_args(domain.Phase), *get_args(domain.Status), *FAMILIES["wait"], "missing"}


def wordings(entry):
    return [entry, *(wording for wording in entry.values() if isinstance(wording, dict))]


def slots(text):
    return set(re.findall(r"{(@?[\w.]+)}", re.sub(r"{{\w*}}", "", text)))


def values_needed(key):
    found = {slot for wording in wordings(MESSAGES[key]) for code in ("en", "zh") for slot in slots(wording[code])}
    inner = [values_needed(slot[1:]) for slot in found if slot.startswith("@") and "." in slot]
    return {slot for slot in found if not slot.startswith("@")}.union(*inner)


def uses():
    """Each key in the source, with the names of the values that it is given."""
    for path in SOURCE.rglob("*.py"):
        for call in (node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Call)):
            makes_one = isinstance(call.func, ast.Name) and call.func.id != "open" and call.args
            key = getattr(call.args[0], "value", None) if makes_one else None
            if isinstance(key, str) and re.fullmatch(r"[a-z]+\.\w+", key):
                yield key, {keyword.arg for keyword in call.keywords}


def test_every_message_exists_and_every_one_is_used():
    included = re.findall(r"{@(\w+\.\w+)}", str(MESSAGES))
    assert {key for key, _ in uses()} | {*included, *(f"progress.{state}" for state in STATES)} == set(MESSAGES)


def test_every_message_is_given_the_values_that_it_shows():
    assert [(key, values_needed(key) - given) for key, given in uses() if values_needed(key) - given] == []


def test_every_wording_is_in_both_languages():
    def is_whole(wording):
        english, chinese = wording.get("en"), wording.get("zh")
        has_words = re.search(r"[a-z]{2}", re.sub(r"{.*?}", "", english or ""))
        return None not in (english, chinese) and (not has_words or re.search(r"[\u4e00-\u9fff]", chinese))

    assert [key for key, entry in MESSAGES.items() if not all(map(is_whole, wordings(entry)))] == []


def test_every_name_in_a_message_is_known():
    assert set(re.findall(r"{@(\w+)}", str(MESSAGES))) <= set(catalog("names"))


def help_of(command):
    yield from (" ".join(text.split()) for text in inspect.cleandoc(command.help).split("\n\n"))
    yield from (option.help for option in command.get_params(click.Context(command)) if getattr(option, "help", None))
    for inner in getattr(command, "commands", {}).values():
        yield inner.get_short_help_str(200)
        yield from help_of(inner)


def test_all_the_help_is_translated():
    assert set(catalog("help")) == {"Usage:", "Options", "Commands", *help_of(root)}
