"""Reading a list of images to make: a spreadsheet, JSON Lines, or one prompt a line."""

import csv
import difflib
import itertools
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.arguments import Item

MAX_ROWS = 1000
_MAX_BYTES = 10_000_000
_ENCODINGS = ("utf_8", "utf_16", "gb18030", "cp1252")
_SEPARATORS = (",", "\t", ";", "|", "，")
_TITLE_ROWS = 20  # how far down the header may be
_COLUMNS = {name: name for name in Item.model_fields} | {
    **dict.fromkeys(("prompts", "提示词"), "prompt"),
    **dict.fromkeys(("output", "file", "filename", "file name", "path", "文件", "文件名", "输出"), "out"),
    **dict.fromkeys(("image", "references", "参考图"), "images"),
    **dict.fromkeys(("width", "宽", "宽度"), "width"),
    **dict.fromkeys(("height", "高", "高度"), "height"),
    "尺寸": "size",
    "比例": "ratio",
    "服务商": "provider",
    "模型": "model",
}

Raw = Iterator[tuple[int, dict[str, object]]]


@dataclass(frozen=True)
class Row:
    number: int  # as an editor or a spreadsheet shows it
    item: Item


def refused(number: int, problem: Message) -> Refusal:
    return Refusal("call.in_row", number=number, problem=problem)


def read(path: Path) -> tuple[list[Row], Message | None]:
    """With a note on any columns that mean nothing here."""
    data = disk.read_bytes(path, _MAX_BYTES)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Refusal("call.workbook", path=path)
    text = disk.decode_text(data, str(path), _ENCODINGS).lstrip("\ufeff")
    text = re.sub(r"(?m)^```\w*(?=\r?$)", "", text)  # the fence around a list that was copied from a chat
    raw, note = _rows_in(text, path)
    given = list(itertools.islice(raw, MAX_ROWS + 1))
    if not given:
        raise Refusal("call.no_rows", path=path)
    if len(given) > MAX_ROWS:
        raise Refusal("call.too_many_rows", path=path, limit=f"{MAX_ROWS:,}")
    return [_row(*each) for each in given], note


def _rows_in(text: str, path: Path) -> tuple[Raw, Message | None]:
    """They are read only as they are asked for, so that a list which is far too long takes no memory."""
    lines = (line.strip() for line in _lines_of(text))
    is_csv = path.suffix.lower() in (".csv", ".tsv")
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'\s*\{\s*"', text):
        return _from_json(lines), None
    if table := _table(text, is_csv):
        return table.rows(), table.note()
    if is_csv:
        raise Refusal("call.no_header", path=path, names=list(Item.model_fields))
    return ((number, {"prompt": line}) for number, line in enumerate(lines, 1) if line), None


def _lines_of(text: str) -> Iterator[str]:
    """With their endings."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _row(number: int, values: dict[str, object]) -> Row:
    try:
        return Row(number, Item.read(values))
    except Refusal as refusal:
        raise refused(number, refusal.message) from None


def _from_json(lines: Iterator[str]) -> Raw:
    for number, line in enumerate(lines, 1):
        try:
            value = json.loads(line) if line else None
        except (ValueError, RecursionError):
            value = line
        if isinstance(value, dict):
            yield number, value
        elif line:
            raise refused(number, msg("call.not_an_object"))


@dataclass(frozen=True)
class _Table:
    header: list[str]
    cells: Iterator[list[str]]  # of the rows below it
    first: int

    def note(self) -> Message | None:
        """A column of one's own notes is fine. One that is nearly ours is a slip, and would give wrong pictures."""
        unknown = [name for name in self.header if name and name not in _COLUMNS]
        known = [_COLUMNS[name] for name in self.header if name in _COLUMNS]
        lacking = [name for name in Item.model_fields if name not in known]
        for name in unknown:
            if close := difflib.get_close_matches(name, [ours for ours in lacking if ours[0] == name[0]], 1, 0.75):
                raise Refusal("call.column", name=quoted(name), close=close[0])
        if twice := next((name for name in known if known.count(name) > 1), None):
            raise Refusal("call.column_twice", name=twice)
        return msg("call.other_columns", names=list(map(quoted, unknown))) if unknown else None

    def rows(self) -> Raw:
        number = self.first - 1
        try:
            for number, found in enumerate(self.cells, self.first):
                cells = [", ".join(found)] if len(self.header) == 1 else found  # where a comma can part nothing
                if any(
                    cell.strip() for name, cell in itertools.zip_longest(self.header, cells, fillvalue="") if not name
                ):
                    raise refused(number, msg("call.extra_cells"))
                values = {
                    _COLUMNS[n]: cell.strip() for n, cell in zip(self.header, cells, strict=False) if n in _COLUMNS
                }
                if any(values.values()) and _header_of(cells) != self.header:
                    yield number, _as_meant(values)
        except csv.Error:
            raise refused(number + 1, msg("call.open_quote")) from None


def _table(text: str, is_csv: bool) -> _Table | None:
    """The separator is the one under which a row near the top names the most columns."""
    found = []
    for separator in _SEPARATORS:
        for number, whole_line in enumerate(itertools.islice(_lines_of(text), _TITLE_ROWS), 1):
            line = whole_line[:1000].strip("\r\n")
            header = _header_of(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            # In other text, a line with a few such words among others is a prompt.
            is_header = is_csv or separator == "\t" or all(name in _COLUMNS for name in header if name)
            if is_header and (named := {_COLUMNS[name] for name in header if name in _COLUMNS}):
                below = itertools.islice(_lines_of(text), number, None)
                cells = csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True)
                found.append((named, _Table(header, cells, number + 1)))
    # One word alone, such as "model", is more likely a prompt than a header.
    headers = [(len(named), table) for named, table in found if len(named) > 1 or "prompt" in named]
    return max(headers, key=lambda each: each[0])[1] if headers else None


def _header_of(cells: list[str]) -> list[str]:
    header = [unicodedata.normalize("NFKC", cell).strip(" \t\ufeff").lower() for cell in cells]
    if any(_COLUMNS.get(name) == "out" for name in header):
        return header
    return ["out" if name in ("name", "名称", "名字") else name for name in header]


def _as_meant(cells: dict[str, str]) -> dict[str, object]:
    width, height = cells.pop("width", ""), cells.pop("height", "")
    values: dict[str, object] = {name: cell.replace("\r\n", "\n") for name, cell in cells.items()}
    if (width or height) and not cells.get("size"):
        values["size"] = f"{width}x{height}" if width and height else f"{width}w" if width else f"{height}h"
    if (images := cells.get("images")) and not images.startswith(("[", "data:")):
        values["images"] = re.split(r"[;|；\n]", images)
    if clock := re.fullmatch(r"(\d+):(\d\d)(:00)?", cells.get("ratio", "")):  # Excel takes 16:9 for a time of day
        values["ratio"] = f"{int(clock[1])}:{int(clock[2])}"
    return values
