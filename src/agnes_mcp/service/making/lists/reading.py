"""From a list's file to its rows, as they are written: TOML, JSON, a spreadsheet, or one prompt a line."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path

from agnes_mcp.config import toml
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg, sentences
from agnes_mcp.service.making.lists import spreadsheets
from agnes_mcp.service.making.lists.spreadsheets import Values

MAX_ROWS = 1000
MAX_BYTES = 10_000_000


class Written(Frozen):
    # By their numbers: in a spreadsheet or in lines, as an editor shows them, and otherwise counted from 1.
    rows: Sequence[tuple[int, Values]]
    shared: Mapping[str, object] = field(default_factory=dict)
    is_toml: bool = False
    note: Message | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # what a spreadsheet's header calls each key


def read(path: Path, encoding: str | None = None) -> Written:
    data = disk.read_bytes(path, MAX_BYTES)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Refusal("lists.workbook", path=path)
    text = disk.decode_surely(data, str(path), encoding).lstrip("\ufeff")
    if line := line_of_a_conflict(text):
        raise Refusal("lists.conflict", path=path, line=line)
    text = re.sub(r"(?m)^```\w*(?=\r?$)", "", text)  # the fence around a list that was copied from a chat
    written = _parse(text, path)
    if not written.rows:
        raise Refusal("lists.no_rows", path=path)
    if len(written.rows) > MAX_ROWS:
        raise Refusal("lists.too_many_rows", path=path, limit=f"{MAX_ROWS:,}")
    return written


def line_of_a_conflict(text: str) -> int | None:
    """Return the line number of the first git conflict marker in the text, or None."""
    found = re.search(r"(?m)^(<{7}|>{7}) ", text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _parse(text: str, path: Path) -> Written:
    suffix = path.suffix.lower()
    if suffix == ".toml" or re.search(r"(?m)^\[\[asset\]\]", text):  # Notepad saves assets.toml as assets.toml.txt
        return _from_toml(text, path)
    is_json = suffix in (".jsonl", ".ndjson", ".json")
    if re.match(r"\s*\[" if is_json else r'\s*\[\s*[{"]', text):
        return Written(_take_to_limit(_from_an_array(text, path)))
    lines = (line.strip() for line in spreadsheets.lines_of(text))
    if is_json or re.match(r'\s*\{\s*"', text):
        return Written(_take_to_limit(_from_json_lines(lines)))
    if table := spreadsheets.table_in(text, is_csv=suffix in (".csv", ".tsv")):
        note, rows = table.note(), _take_to_limit(table.rows())
        totals = msg("lists.totals", numbers=table.totals) if table.totals else None
        return Written(rows, note=sentences(note, totals) if totals else note, columns=table.columns)
    if suffix in (".csv", ".tsv"):
        raise Refusal("lists.no_header", path=path)
    return Written(_take_to_limit((number, {"prompt": line}) for number, line in enumerate(lines, 1) if line))


def _take_to_limit(rows: Iterator[tuple[int, Values]]) -> list[tuple[int, Values]]:
    """Take at most one row more than the limit, so that a list which is far too long takes no memory."""
    return list(itertools.islice(rows, MAX_ROWS + 1))


def _from_toml(text: str, path: Path) -> Written:
    shared = toml.parse(text, path)
    rows = shared.pop("asset", [])
    tables = [name for name, value in shared.items() if isinstance(value, dict) or _holds_tables(value)]
    if tables or not isinstance(rows, list):
        raise Refusal("lists.not_an_asset", path=path, name=next(iter(tables), "asset"))
    return Written(_take_to_limit(_numbered(rows)), shared, is_toml=True)


def _holds_tables(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)


def _from_an_array(text: str, path: Path) -> Iterator[tuple[int, Values]]:
    try:
        return _numbered(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise Refusal("lists.bad_json", path=path, error=error) from None


def _numbered(rows: Sequence[object]) -> Iterator[tuple[int, Values]]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, str):
            yield number, {"prompt": row}
        else:
            yield number, row if isinstance(row, dict) else msg("lists.not_an_object")


def _from_json_lines(lines: Iterator[str]) -> Iterator[tuple[int, Values]]:
    for number, line in enumerate(lines, 1):
        try:
            value = json.loads(line) if line else None
        except (ValueError, RecursionError):
            value = line
        if line:
            yield number, value if isinstance(value, dict) else msg("lists.not_a_line")
