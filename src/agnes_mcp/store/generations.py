"""The table of generations, which is also the history."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from agnes_mcp.domain import Asset, Generation
from agnes_mcp.domain.file import RESCUE_FOLDER
from agnes_mcp.errors import DamagedRecord, Refusal, quoted
from agnes_mcp.frozen import Frozen
from agnes_mcp.store.assets import Assets
from agnes_mcp.store.rows import Condition, JsonTable, Position, codec_of, linking_to, searchable, set_links, spelled

_WHOLE_ID = re.compile(r"(img|bat)_[a-z0-9]{6}")
_PART_OF_AN_ID = re.compile(r"(img|bat)_[a-z0-9]{1,5}|_?[2-9a-hjkmnp-z]{4,6}")  # fewer letters would match by chance
# The timestamp and the size that we add to a file's name.
_ADDED_NUMBERS = re.compile(r"(?<![^/\n])\d{8}-\d{6}-|-\d+x\d+(?=(-\d+)?\.\w+$)", re.MULTILINE)
_JOINED_AND_NOT_REPLACED: Condition = (
    "CASE WHEN json_valid(data) THEN json_array_length(data, '$.sources') END > 1 AND NOT EXISTS "
    "(SELECT 1 FROM assets AS later WHERE later.place = assets.place AND later.pinned > assets.pinned)",
    (),
)


class Filter(Frozen, kw_only=True):
    query: str = ""
    since: float | None = None
    until: float | None = None
    status: str | None = None
    starred: bool = False
    projects: Sequence[Path] = ()  # any project, if it is empty


class Page(Frozen):
    records: list[Generation | Asset]  # an asset is a file that has no generation, such as a deck
    cursor: str | None  # for the next page, if there is one
    damaged: int  # records that had to be left out


class Generations(JsonTable[Generation]):
    """Queries on the table of generations. Make changes through `Tables`, which keeps the other tables in step."""

    name, kind = "generations", Generation

    def insert(self, generation: Generation, *, imported: bool) -> None:
        # `seq` says which image is the latest, whatever the clock does. An imported image sorts before all others.
        seq = "(SELECT min(0, coalesce(min(seq), 0)) - 1 FROM generations)" if imported else "NULL"
        project = spelled(generation.project) if generation.project else None
        self._sql(
            f"INSERT INTO generations (seq, id, batch, created, private, project) VALUES ({seq}, ?, ?, ?, ?, ?)",
            (generation.id, generation.batch, generation.created, generation.private, project),
        )

    def update(self, generation: Generation) -> None:
        data = codec_of(Generation).dump_json(generation, exclude_defaults=True).decode()
        self._sql(
            "UPDATE generations SET runner = ?, starred = ?, data = ? WHERE id = ?",
            (generation.runner, generation.starred, data, generation.id),
        )
        original = [generation.original.path] if generation.original else []
        earlier_take = [generation.redo_of] if generation.redo_of else []
        rescue = [RESCUE_FOLDER for path in original if path.parent.name == RESCUE_FOLDER]
        targets: list[str | Path] = [*generation.parents, *earlier_take, *generation.copies, *original, *rescue]
        set_links(self._connection, "generation", generation.id, targets)

    def index(self, generation: Generation, status: str, file_names: Sequence[str]) -> None:
        """Store the status and search text that listings filter on. Both depend on the generation's assets too."""
        words = "" if generation.private else searchable("\n".join((generation.request.prompt, *file_names)))
        self._sql("UPDATE generations SET status = ?, search = ? WHERE id = ?", (status, words, generation.id))

    def delete(self, generation_id: str) -> None:
        self._sql("DELETE FROM generations WHERE id = ?", (generation_id,))
        set_links(self._connection, "generation", generation_id, ())

    def get(self, generation_id: str) -> Generation | None:
        generation = self._first("id = ?", generation_id)
        if not generation and self.has(generation_id):
            raise DamagedRecord("history.damaged_record", id=generation_id)
        return generation

    def has(self, generation_id: str) -> bool:
        return self._sql("SELECT 1 FROM generations WHERE id = ?", (generation_id,)).fetchone() is not None

    def bought_by(self, batch: str) -> list[Generation]:
        return self._where("batch = ? ORDER BY seq", batch)

    def unfinished(self) -> list[Generation]:
        """Return the unfinished generations of every runner, oldest first."""
        return self._where("runner IS NOT NULL ORDER BY +seq")

    def linking_to(self, target: str | Path) -> list[Generation]:
        """Return the generations that have `target` as their original, parent, earlier take or reference copy."""
        return self._where(f"{linking_to('generation')} ORDER BY seq", spelled(target))

    def rescue_folders(self) -> set[Path]:
        """Return the rescue folders in projects, which hold the originals that our own folders could not take."""
        return {each.original.path.parent for each in self.linking_to(RESCUE_FOLDER) if each.original}

    def last(self, project: Path | None, *, done: bool) -> Generation | None:
        """Return the latest generation in `project`, or in any if that is None. One with no project counts in all."""
        row = self._sql(
            "SELECT id FROM generations WHERE (+status = 'done' OR NOT ?) AND coalesce(project = ?, 1) "
            "ORDER BY seq DESC LIMIT 1",
            (done, spelled(project) if project else None),
        ).fetchone()
        return self.get(row[0]) if row else None

    def finished(self, *, private: bool, before: float, limit: int) -> list[Generation]:
        clause = "private = ? AND created < ? AND +status NOT IN ('queued', 'running') LIMIT ?"
        return self._where(clause, private, before, limit)

    def everything(self) -> list[Generation]:
        return self._where("1 ORDER BY seq")

    def damaged_ids(self) -> list[str]:
        rows = self._sql("SELECT id, data FROM generations")
        return [generation_id for generation_id, data in rows if not self._load(data)]

    def count(self) -> int:
        return int(self._sql("SELECT count(*) FROM generations WHERE private = 0").fetchone()[0])

    def projects(self, *, private: bool) -> list[Path]:
        samples = self._one_of_each_project("private = ?", private)
        # The column may be in lower case.
        return [sample.project if sample and sample.project else Path(column) for sample, column in samples]

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        rows = self._sql(
            "SELECT id FROM generations WHERE id >= ? AND id < ? AND +private = 0 LIMIT ?",
            (prefix, f"{prefix}~", limit),
        )
        return [row[0] for row in rows]

    def page(self, wanted: Filter, limit: int, cursor: str | None = None) -> Page:
        """Return a page of matching generations and joined files, newest first.

        A search by words also finds any other file that has no generation.
        """
        self._connection.create_function("as_typed", 1, lambda text: _ADDED_NUMBERS.sub(" ", text))
        shared, words = _shared_conditions(wanted, cursor), _search_words(wanted.query)
        conditions = [*shared, *map(_condition_for_word, words), *[("starred = 1", ())] * wanted.starred]
        conditions += [("status = ?", [wanted.status])] if wanted.status else []
        found: list[tuple[Generation | Asset | None, Position]] = [*self._newest(conditions, limit + 1)]
        if not wanted.starred and wanted.status in (None, "done"):
            named: list[Condition] = [("(instr(file_name, ?) OR id = ?)", [word, word]) for word in words]
            recent = [("created >= ?", [found[-1][1][0]])] if len(found) > limit else []
            conditions = [*shared, *recent, *(named or [_JOINED_AND_NOT_REPLACED])]
            found += Assets(self._connection).without_a_generation(conditions, limit + 1)
        found.sort(key=lambda each: each[1], reverse=True)
        records = [record for record, _ in found[:limit] if record]
        following = "{!r}_{}".format(*found[limit - 1][1]) if len(found) > limit else None
        return Page(records, following, damaged=len(found[:limit]) - len(records))


def _shared_conditions(wanted: Filter, cursor: str | None) -> list[Condition]:
    """Return the conditions that apply to both the table of generations and the table of assets."""
    optional = {"created >= ?": wanted.since, "created < ?": wanted.until}
    conditions: list[Condition] = [(text, [value]) for text, value in optional.items() if value is not None]
    if wanted.projects:
        conditions.append((f"project IN ({', '.join('?' * len(wanted.projects))})", [*map(spelled, wanted.projects)]))
    if cursor:
        conditions.append(("(created, seq) < (?, ?)", _parse_cursor(cursor)))
    return [("private = 0", ()), *conditions]


def _search_words(query: str) -> list[str]:
    """Split a query at spaces and punctuation, unless it is all punctuation. Underscores stay, as ids have them."""
    text = searchable(query)
    spaced = "".join(" " if c == "`" or (unicodedata.category(c)[0] == "P" and c != "_") else c for c in text)
    return list(dict.fromkeys(spaced.split() or text.split()))


def _condition_for_word(word: str) -> Condition:
    """Return the condition for a word. It matches substrings, since trigram indexes miss short Chinese words."""
    if _WHOLE_ID.fullmatch(word):  # a camera's IMG_123456 looks like an id, so the text is searched too
        of_a_file = "SELECT generation FROM assets WHERE id = ?"
        named = f"SELECT seq FROM generations WHERE id = ? OR batch = ? OR id = ({of_a_file})"
        return f"(instr(search, ?) OR seq IN ({named}))", [word] * 4
    in_the_words, values = "instr(search, ?)", [word]
    if word.isdecimal() and len(word) not in (6, 8):  # six or eight digits may be a whole time or date
        in_the_words, values = "(instr(search, ?) AND instr(as_typed(search), ?))", [word] * 2
    if _PART_OF_AN_ID.fullmatch(word):
        return f"({in_the_words} OR instr({'batch' if word.startswith('bat_') else 'id'}, ?))", [*values, word]
    return in_the_words, values


def _parse_cursor(cursor: str) -> Position:
    created, _, seq = cursor.partition("_")
    try:
        return float(created), int(seq[:18])
    except ValueError:
        raise Refusal("history.cursor", cursor=quoted(cursor)) from None
