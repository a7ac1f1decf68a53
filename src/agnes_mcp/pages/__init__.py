"""What runs in a browser: the console, the card, and the parts and words that they share. There is no build step."""

import functools
import json
import re
from pathlib import Path
from string import Template

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'^import \{[^}]*\} from "(.+)";\n', re.MULTILINE)
_CARD_WORDS = ("app.", "card.", "easel.", "status.")


@functools.cache
def console_files() -> dict[str, Path]:
    """Return the console's files by their address, which is their path in this folder."""
    found = (path for part in ("console", "shared", "words") for path in (_FOLDER / part).rglob("*.*"))
    return {path.relative_to(_FOLDER).as_posix(): path for path in found}


def card() -> str:
    """Return the card as one HTML document, because a host's sandbox loads nothing else."""
    words = {
        path.stem: {key: text for key, text in json.loads(_text(path)).items() if key.startswith(_CARD_WORDS)}
        for path in sorted((_FOLDER / "words").glob("*.json"))
    }
    return Template(_text(_FOLDER / "card/card.html")).substitute(
        style="".join(_text(_FOLDER / name) for name in ("shared/theme.css", "card/card.css", "shared/easel.css")),
        script=_bundle(_FOLDER / "card/card.js", set()),
        words=json.dumps(words, ensure_ascii=False),
    )


def _bundle(module: Path, done: set[Path]) -> str:
    """Return a module's source after all that it imports. They share one scope, so no two may declare one name."""
    if (module := module.resolve()) in done:
        return ""
    done.add(module)
    source = _text(module)
    return "".join(_bundle(module.parent / name, done) for name in _IMPORT.findall(source)) + _IMPORT.sub("", source)


def _text(path: Path) -> str:
    return path.read_text("utf-8")
