"""Finding the header and the rows of a spreadsheet, as people save one."""

import csv
import difflib
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import field

from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.making.lists import names

_SEPARATORS = (",", "\t", ";", "|", "，")
_MAX_HEADER_ROW = 20  # how far down the header may be
_COMMON_COLUMNS = ("prompt", "out", "size", "ratio", "images", "provider", "model")
_COLUMNS = {name: name for name in names.ALL} | {
    **dict.fromkeys(("prompts", "提示词"), "prompt"),
    **dict.fromkeys(("output", "file", "filename", "file name", "path", "文件", "文件名", "输出"), "out"),
    **dict.fromkeys(("references", "参考图"), "images"),
    **dict.fromkeys(("width", "宽", "宽度"), "width"),
    **dict.fromkeys(("height", "高", "高度"), "height"),
    **{name.replace("_", between): name for name in ("max_kb", "pixel_art") for between in " -"},
    "文字": "layers",
    "尺寸": "size",
    "比例": "ratio",
    "服务商": "provider",
    "模型": "model",
    "风格": "style",
    "背景": "background",
    "格式": "format",
    "质量": "quality",
    "种子": "seed",
    "原图": "image",
}
_NUMBER = re.compile(r"[\s\d.,'%$€£¥元张-]*")
_COUNT = r"( ?\(\d+ ?\w*\))?"
_TOTAL = re.compile(
    rf"(?i)((grand |sub-?)?totals?|sum|合计|总计|小计|共计|总共|汇总|合計|總計) ?:?{_COUNT}{_NUMBER.pattern}"
)
_FORMULA_ERROR = re.compile(r"#(REF!|N/A|DIV/0!|NAME\?|VALUE!|NUM!|NULL!|SPILL!|CALC!|ERROR!)")

Values = Mapping[str, object] | Message  # a row's values, or what is wrong with the row


def lines_of(text: str) -> Iterator[str]:
    """Yield the lines of the text, each with its line ending."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


class Table(Frozen):
    header: list[str]
    cells: Iterator[list[str]]  # the rows below the header
    first: int
    totals: list[int] = field(default_factory=list)  # the numbers of the rows of totals that `rows` has skipped

    @property
    def columns(self) -> dict[str, str]:
        """Return the header's name for each argument that has a column."""
        named = {_COLUMNS[name]: name for name in self.header if name in _COLUMNS}
        edges = [named[edge] for edge in ("width", "height") if edge in named]
        return {"size": "/".join(edges)} | named if edges else named

    def note(self) -> Message | None:
        """Return a note on unknown columns. Refuse a repeated or misspelt column, which would give wrong pictures."""
        unknown = [name for name in self.header if name and name not in _COLUMNS]
        known = [_COLUMNS[name] for name in self.header if name in _COLUMNS]
        for name in unknown:
            if close := _find_intended_column(name, [ours for ours in names.ALL if ours not in known]):
                raise Refusal("lists.column", name=quoted(name), close=close)
        if twice := next((name for name in known if known.count(name) > 1), None):
            raise Refusal("lists.column_twice", name=twice)
        return msg("lists.other_columns", names=list(map(quoted, unknown))) if unknown else None

    def rows(self) -> Iterator[tuple[int, Values]]:
        number = self.first - 1
        try:
            for number, found in enumerate(self.cells, self.first):
                cells = [", ".join(found)] if len(self.header) == 1 else found  # one column: commas are text
                named = list(itertools.zip_longest(self.header, map(str.strip, cells), fillvalue=""))
                values = {_COLUMNS[name]: cell for name, cell in named if name in _COLUMNS}
                if _is_totals_row(found):
                    self.totals.append(number)
                elif any(cell and not name for name, cell in named):
                    yield number, msg("lists.extra_cells")
                elif errors := [
                    (name, cell) for name, cell in named if name in _COLUMNS and _FORMULA_ERROR.match(cell)
                ]:
                    yield number, msg("lists.formula_error", column=errors[0][0], cell=errors[0][1])
                elif any(values.values()) and _header_of(cells) != self.header:
                    yield number, _interpret_cells(values)
        except csv.Error:
            yield number + 1, msg("lists.open_quote")


def _is_totals_row(cells: list[str]) -> bool:
    """Return whether the row has a word such as "Total", and otherwise only numbers."""
    words = [cell for cell in (unicodedata.normalize("NFKC", cell) for cell in cells) if not _NUMBER.fullmatch(cell)]
    return len(words) == 1 and _TOTAL.fullmatch(words[0].strip()) is not None


def _find_intended_column(name: str, lacking: list[str]) -> str | None:
    """Return the column that `name` misspells, if any. Rare ones need a closer match, as `speed` is not `seed`."""
    alike = [ours for ours in lacking if ours[0] == name[0]]
    close = difflib.get_close_matches(name, [ours for ours in alike if ours in _COMMON_COLUMNS], 1, 0.75)
    return next(iter(close or difflib.get_close_matches(name, alike, 1, 0.9)), None)


def table_in(text: str, *, is_csv: bool) -> Table | None:
    """Find the table in the text, if any. The separator is the one with which an early row names the most columns."""
    found = []
    for separator in _SEPARATORS:
        for number, whole_line in enumerate(itertools.islice(lines_of(text), _MAX_HEADER_ROW), 1):
            line = whole_line[:1000].strip("\r\n")
            header = _header_of(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            # In other text, a line with a few such words among others is a prompt.
            is_header = is_csv or separator == "\t" or all(name in _COLUMNS for name in header if name)
            if is_header and (named := {_COLUMNS[name] for name in header if name in _COLUMNS}):
                below = itertools.islice(lines_of(text), number, None)
                cells = csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True)
                found.append((named, Table(header, cells, number + 1)))
    # One word alone, such as "model", is more likely a prompt than a header.
    headers = [(len(named), table) for named, table in found if len(named) > 1 or "prompt" in named]
    return max(headers, key=lambda each: each[0])[1] if headers else None


def _header_of(cells: list[str]) -> list[str]:
    header = [unicodedata.normalize("NFKC", cell).strip(" \t\ufeff").lower() for cell in cells]
    if any(_COLUMNS.get(name) == "out" for name in header):
        return header
    return ["out" if name in ("name", "名称", "名字") else name for name in header]


def _interpret_cells(cells: dict[str, str]) -> dict[str, object]:
    width, height = cells.pop("width", ""), cells.pop("height", "")
    values: dict[str, object] = {name: cell.replace("\r\n", "\n") for name, cell in cells.items()}
    if (width or height) and not cells.get("size"):
        values["size"] = f"{width}x{height}" if width and height else f"{width}w" if width else f"{height}h"
    for name in ("images", "image", "sizes"):
        if (several := cells.get(name)) and not several.startswith(("[", "data:")):
            values[name] = re.split(r"[;|；\n]", several)
    if clock := re.fullmatch(r"(\d+):(\d\d)(:00)?", cells.get("ratio", "")):  # Excel takes 16:9 for a time of day
        values["ratio"] = f"{int(clock[1])}:{int(clock[2])}"
    return values
