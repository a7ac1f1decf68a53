import json
import re
from pathlib import Path
from typing import get_args

import pytest

import agnes_mcp
from agnes_mcp import domain
from agnes_mcp.config.builtin import AGNES_REGIONS

PAGE, CARD = (Path(agnes_mcp.__file__).parent / folder for folder in ("console/page", "server/view"))
CONSOLE_WORDS = {name: json.loads((PAGE / f"words/{name}.json").read_text("utf-8")) for name in ("en", "zh")}
CARD_WORDS = json.loads((CARD / "words.json").read_text("utf-8"))
# Keys that the scripts put together from a value, with the values that the server can send.
FAMILIES = {
    "anchor": get_args(domain.Anchor),
    "error": get_args(domain.ErrorCode),
    "nav": [view.stem for view in (PAGE / "views").glob("*.js") if view.stem not in ("providers", "setting")],
    "part": ["images", "previews", "references", "database"],
    "plan": get_args(domain.AgnesPlan),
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
