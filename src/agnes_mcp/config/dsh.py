"""Keys that DeepSeek Harness holds. It strips them from a server's environment, so they are read from its files."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agnes_mcp.config.home import dsh_home
from agnes_mcp.errors import Refusal
from agnes_mcp.files.reading import read_text


def credential_files() -> dict[Path, Callable[[Path, str], str | None]]:
    """Each file, with the function that looks a name up in it."""
    return {dsh_home() / ".credentials.yaml": _from_yaml, dsh_home() / ".env": _from_dotenv}


def credential_names() -> list[str]:
    return list(_entries(dsh_home() / ".credentials.yaml", "NAME"))


def _from_yaml(path: Path, name: str) -> str | None:
    value = _entries(path, name).get(name) if name in (read_text(path) or "") else None
    return value if isinstance(value, str) else None


def _entries(path: Path, name: str) -> dict[str, Any]:
    """DSH 0.1 keeps its keys at the top level, and later versions under `refs:`."""
    import yaml  # few users have this file, and every server would pay for the import

    advice = f"Write `{name}: the-key`, with a space after the colon, and indent only with spaces."
    try:
        # With this loader every scalar stays text, and no tag is acted on.
        document: Any = yaml.load(read_text(path) or "", yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)  # its message would quote the line, key and all
        raise Refusal(f"{path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. {advice}") from None
    refs = (document.get("refs") or {}) if isinstance(document, dict) else None
    if not isinstance(refs, dict) or any(entry.startswith((f"{name}:", f"{name}：")) for entry in (*document, *refs)):
        raise Refusal(f"{path} has no space after a colon, so YAML reads the line as one word. {advice}")
    return {**document, **refs}


def _from_dotenv(path: Path, name: str) -> str | None:
    text = read_text(path)
    if not text or name not in text:
        return None

    import dotenv

    value = dotenv.dotenv_values(stream=io.StringIO(text, newline=None), interpolate=False).get(name)
    if value is None and any(
        line.strip().startswith((f"{name}:", f"{name}：", f"{name}＝", f"{name}=")) for line in text.splitlines()
    ):
        raise Refusal(f"{path} has a line for {name} that cannot be read. Write it as {name}=the-key.")
    return value
