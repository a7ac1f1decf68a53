"""Interpreting a list's rows: adding the list's own keys and the command's options, and resolving their paths."""

import difflib
import hashlib
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agnes_mcp.domain import FONT_SUFFIXES, ID
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.files.paths import on_any_disk, portable, readings, slug
from agnes_mcp.messages import Message, msg, name_of
from agnes_mcp.service.making.lists import names
from agnes_mcp.service.making.lists.places import Places
from agnes_mcp.service.making.lists.reading import Written

_NO_PATH = re.compile(r"(?i)(https?|data|agnes|sha256):|.{1000}")
_MACHINE_OPTIONS = ("provider", "model")  # as options, they say who draws what is missing, and make nothing stale
_CASE_SENSITIVE = ("prompt", "style", "images", "image", "mask", "model", "preset", "layers")


@dataclass(frozen=True, kw_only=True, eq=False)
class Row:
    number: int
    is_export: bool
    own: Mapping[str, Any]
    shared: Mapping[str, Any]  # the list's keys and the command's options that apply to this row
    out: str  # a file or a folder, which may hold slots
    is_a_folder: bool
    inputs: Mapping[str, str]  # the files, folders and patterns that it reads, by what it calls them
    asked: Mapping[str, str]  # as in `Asked.arguments`
    prompt_name: str | None  # the stem of its file, if that is named after its prompt
    key: str  # the name of the row's table in the lock
    is_locked: bool  # its files are the project's, and not somewhere that only this machine has

    def value(self, name: str) -> Any:
        return self.own.get(name, self.shared.get(name))

    @property
    def is_a_pack(self) -> bool:
        """Return whether the row makes a sticker pack. Every such target's name ends alike, however it is spelled."""
        return str(self.value("target")).lower().endswith("stickers")

    @property
    def has_one_file(self) -> bool:
        """Return whether the row is known, without a plan, to write only the file that `out` names."""
        return not (self.is_export or self.value("sizes") or "{" in os.path.basename(self.out))


Problems = dict[int, Message]  # by the row's number


def files_in_layers(layers: Sequence[object]) -> list[str]:
    tables = [layer for layer in layers if isinstance(layer, dict)]
    fonts = [
        font for each in tables if isinstance(font := each.get("font"), str) and font.lower().endswith(FONT_SUFFIXES)
    ]
    return [image for each in tables if isinstance(image := each.get("image"), str)] + fonts


def is_many(path: str) -> bool:
    return os.path.isdir(path) or (("*" in path or "?" in path) and not os.path.lexists(path))


def rows_of(written: Written, file: Path, options: Mapping[str, Any], places: Places) -> tuple[list[Row], Problems]:
    reader = _Reader(written, file, _tidy_values(options), places)
    rows, problems, taken = [], Problems(), dict[str, int]()
    for number, values in written.rows:
        try:
            if isinstance(values, Message):
                raise Refusal(values)
            row = reader.row(number, values)
            if (other := taken.setdefault(on_any_disk(row.key), number)) != number:
                raise Refusal("lists.same_as_row", number=other, path=row.out)
            rows.append(row)
        except Refusal as refusal:
            problems[number] = refusal.message
    return rows, problems


class _Reader:
    def __init__(self, written: Written, file: Path, options: Mapping[str, Any], places: Places) -> None:
        self._places, self._options, self._keys = places, options, _tidy_values(written.shared)
        _check_names(self._keys, names.SHARED)
        self._start = places.folder if written.is_toml else os.path.realpath(Path.cwd())
        self._seen, self._is_toml = Counter[str](), written.is_toml
        self._folder_text = str(options.get("out") or self._keys.get("out") or "")
        self._folder = places.path_of(self._folder_text or ".", os.getcwd() if "out" in options else self._start)
        self._own_folder = os.path.join(self._start, file.stem if file.suffix else f"{file.name}-images")

    def row(self, number: int, values: Mapping[str, Any]) -> Row:
        own = _tidy_values(values)
        is_export = "image" in own and "prompt" not in own
        if not is_export and "image" in own:
            own["images"] = [*own.pop("image"), *own.get("images", ())]
        known = names.OF_AN_EXPORT if is_export else names.OF_A_PURCHASE
        _check_names(own, known)
        if not is_export and own.keys().isdisjoint(("prompt", "images", "model", "provider")):
            raise Refusal("call.invalid", name=name_of("prompt"), problem=msg("value.missing"))

        # Only in TOML is an empty value written on purpose.
        taken = [name for name in known if name in own or not (self._is_toml and name in values)]
        keys, options = (_applicable_values(each, own, taken, is_export) for each in (self._keys, self._options))
        shared = _applicable_values(keys, options, known, is_export) | options
        inputs = self._inputs({**shared, **own})
        prompt_name = self._stem_from_prompt(own) if not is_export and _names_no_file(own) else None
        out, is_a_folder = self._resolve_out(own, shared, is_export, prompt_name)
        if not is_export and own.get("images") and "{name}" in out:
            out = out.replace("{name}", portable(Path(own["images"][0]).stem))
        key = self._places.name_of(out)
        if is_export and (is_a_folder or "{name}" in out or "{subject}" in out):  # other rows may share this `out`
            key = f"{key}{'/' * is_a_folder} from {', '.join(self._source_names(own['image'], inputs))}"
            key += f" as {own['target']}" if "target" in own else ""
        is_absolute = any(os.path.isabs(text) or text[:1] == "~" for text in (self._folder_text, own.get("out", "")))
        return Row(
            number=number,
            is_export=is_export,
            own=own,
            shared=shared,
            out=out,
            is_a_folder=is_a_folder,
            inputs=inputs,
            asked=_hash_arguments(keys, options, own, {} if is_export else self._input_ranks(inputs)),
            prompt_name=prompt_name,
            key=key,
            is_locked=self._places.is_own(out) or not is_absolute,
        )

    def _input_ranks(self, inputs: Mapping[str, str]) -> dict[str, str]:
        """Return each input's position among the lock's inputs, which stands for its name so that renaming is free."""
        in_order = sorted(inputs, key=lambda text: self._places.name_of_input(text, inputs[text]))
        return {text: f"input {rank}" for rank, text in enumerate(in_order)}

    def _source_names(self, texts: Sequence[str], inputs: Mapping[str, str]) -> list[str]:
        """Return names for sources in a lock key. All but project files are hashed, as a link may hold a secret."""
        is_own = {text: self._places.is_own(path) for text, path in inputs.items()}
        return [self._places.name_of(inputs[text]) if is_own.get(text) else _hash("image", text) for text in texts]

    def _inputs(self, values: Mapping[str, Any]) -> dict[str, str]:
        texts = [*values.get("images", ()), *values.get("image", ())]
        if isinstance(mask := values.get("mask"), str) and re.search(r"\.[A-Za-z]", mask):  # or else it is a box
            texts.append(mask)
        texts += files_in_layers(values.get("layers", ()))
        return {text: self._resolve_input(text) for text in texts if not (_NO_PATH.match(text) or ID.fullmatch(text))}

    def _resolve_input(self, text: str) -> str:
        """Resolve an input's path. It is taken as written, unless only a form without quotes or the like exists."""
        if found := re.fullmatch(r"([^*?]*[\\/])?([^\\/]*[*?].*)", text):
            return os.path.join(self._places.path_of(found[1] or ".", self._start), found[2].replace("\\", "/"))
        for reading in readings(text) if re.search(r"[^\w./-]", text) else ():
            with suppress(Refusal):
                if os.path.lexists(path := self._places.path_of(reading, self._start)):
                    return path
        return self._places.path_of(text, self._start)

    def _resolve_out(
        self, own: Mapping[str, Any], shared: Mapping[str, Any], is_export: bool, prompt_name: str | None
    ) -> tuple[str, bool]:
        text = own.get("out", "")
        path = self._places.path_of(text or ".", self._folder if text or self._folder_text else self._own_folder)
        has_a_suffix = bool(os.path.splitext(path)[1])
        if is_export:
            return path, _names_no_file(own) or not has_a_suffix
        usual = "gif" if "frames" in own or "frames" in shared else "png"
        suffix = f".{own.get('format') or shared.get('format') or usual}".lower()
        if prompt_name:
            return os.path.join(path, prompt_name + suffix), False
        return path if has_a_suffix else path + suffix, False

    def _stem_from_prompt(self, own: Mapping[str, Any]) -> str:
        """Return a file stem from the row's prompt and values, so that it is the same wherever the row stands."""
        from agnes_mcp.service.arguments import Item

        item = Item.read({name: value for name, value in own.items() if name in Item.model_fields})
        self._seen[said := item.model_dump_json(exclude_defaults=True)] += 1
        mark = hashlib.sha256(f"{said}{self._seen[said]}".encode()).hexdigest()[:6]
        return f"{slug(item.prompt)}-{mark}"


def _names_no_file(own: Mapping[str, Any]) -> bool:
    return "out" not in own or own["out"].endswith(("/", "\\"))


def _tidy_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values without the blank ones, and with each argument that takes several values as a list."""
    tidy: dict[str, Any] = {}
    for name, given in values.items():
        value = given.strip() if isinstance(given, str) else given
        if name in ("images", "image", "sizes"):
            value = _as_list(name, value)
        elif name == "layers" and value not in (None, "") and not isinstance(value, list):
            value = [value]
        elif name in ("out", "style") and value is not None:
            value = str(value)
        if value not in (None, "", []):
            tidy[name] = value
    return tidy


def _as_list(name: str, value: object) -> list[str]:
    if isinstance(value, str) and value[:1] + value[-1:] == "[]":
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise Refusal("call.not_json", name=name) from None
    texts = (str(each).strip() for each in (value if isinstance(value, list) else [value]) if each is not None)
    return [text for text in texts if text]


def _check_names(values: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in (name for name in values if name not in known):
        if name in names.ALL and known is names.SHARED:
            raise Refusal("lists.only_in_a_row", name=name)
        if name in names.ALL:
            raise Refusal("lists.other_kind", name=name)
        close = difflib.get_close_matches(name[:100].lower(), known, 1)
        hint = msg("call.closest", name=close[0]) if close else msg("call.known", names=list(known))
        raise Refusal("lists.unknown", name=quoted(name), hint=hint)


def _applicable_values(
    shared: Mapping[str, Any], over: Mapping[str, Any], known: Sequence[str], is_export: bool
) -> dict[str, Any]:
    """Return the shared values that this kind of row takes, less any that contradict the values in `over`."""
    left_out = {"out"}
    if "sizes" in over or "size" in over:
        left_out |= {"sizes"} if "size" in over and not is_export else {"size", "sizes"}
    if os.path.splitext(over.get("out", ""))[1]:
        left_out.add("format")
    if is_export and "x" in str(over.get("size", over.get("sizes", ""))).lower():
        left_out.add("ratio")
    if is_export and over.get("out", "").lower().endswith(".ico"):
        left_out |= {"size", "sizes", "ratio"}
    if "target" in over:  # which decides all that itself
        left_out |= set(names.FINISHING) - {"layers"}
    applying = {name: value for name, value in shared.items() if name in known and name not in left_out}
    only_for_a_model = ("auto", "opaque", "extend") if is_export else ()
    return {name: value for name, value in applying.items() if value not in only_for_a_model}


def _hash_arguments(
    keys: Mapping[str, Any], options: Mapping[str, Any], own: Mapping[str, Any], ranks: Mapping[str, str]
) -> dict[str, str]:
    of_the_command = {name: value for name, value in options.items() if name not in (*own, *_MACHINE_OPTIONS)}
    of_the_list = {name: value for name, value in {**keys, **own}.items() if name not in (*of_the_command, "out")}
    if "images" in of_the_list:
        of_the_list["images"] = [ranks.get(text, text) for text in of_the_list["images"]]
    if isinstance(mask := of_the_list.get("mask"), str):
        of_the_list["mask"] = ranks.get(mask, mask)
    asked = {name: _hash(name, value) for name, value in of_the_list.items()}
    return asked | {f"--{name}": _hash(name, value) for name, value in of_the_command.items()}


def _hash(name: str, value: object) -> str:
    """Hash a value as written, not as parsed. Locks store the hash, so changing this would buy every picture again."""
    if name == "layers":
        value = json.dumps(value, sort_keys=True, ensure_ascii=False, default=str).replace("\\r\\n", "\\n")
    text = "\0".join(map(str, value)) if isinstance(value, list) else str(value)
    text = unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\\", "/"))
    return hashlib.sha256((text if name in _CASE_SENSITIVE else text.lower()).encode(errors="replace")).hexdigest()[:12]
