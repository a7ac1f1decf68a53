"""Parsing TOML that a person has typed."""

import re
import tomllib
from pathlib import Path
from typing import Any

from agnes_mcp.errors import Refusal
from agnes_mcp.messages import msg


def parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line itself is not quoted, because people paste keys into this file.
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        if "\\" in line:
            hint = msg("value.windows_hint")
        elif re.search("[“”‘’＝＂\u3000\u00a0，]", line):
            hint = msg("settings.curly")
        else:
            hint = msg("settings.toml_hint")
        raise Refusal("settings.bad_toml", path=path, error=error, hint=hint) from None
