"""Reading arguments as models really send them, and describing them in a schema that every host takes."""

import difflib
import json
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from agnes_mcp.errors import Refusal, quoted

# What other image tools call the same things, where spelling alone would not suggest ours.
_ELSEWHERE = {
    "ratio": ("aspect", "aspect_ratio", "aspectratio"),
    "count": ("n", "num", "number", "num_images"),
    "out": ("output", "path", "output_path", "save_path", "filename", "file", "output_dir"),
    "size": ("width", "height", "resolution", "image_size"),
    "images": ("reference", "references", "reference_images", "input_image", "image_url"),
    "image": ("id", "path"),
    "prompt": ("text", "description"),
    "query": ("search", "q"),
}


class Arguments(BaseModel):
    """One model gives a tool both its schema and its checks."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)
    lists: ClassVar[tuple[str, ...]] = ()
    numbers: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def read(cls, raw: Mapping[str, Any] | None) -> Self:
        given = {}
        for name, value in cls._without_fillers(raw or {}).items():
            if name not in cls.model_fields:
                raise Refusal(cls._unknown(name))
            value = _as_list(name, value) if name in cls.lists else value
            if not _absent(value):
                given[name] = value.strip() if isinstance(value, str) else value
        try:
            return cls.model_validate(given)
        except ValidationError as invalid:
            raise Refusal(" ".join(dict.fromkeys(map(_worded, invalid.errors()[:5])))) from None

    @classmethod
    def _without_fillers(cls, raw: Mapping[str, Any]) -> dict[str, Any]:
        """Gemini CLI adds an argument of its own, and a model in strict mode puts 0 in each unused number.

        Only a seed can really be 0, so it is taken for a filler only beside other fillers.
        """
        zeros = {name for name in cls.numbers if type(raw.get(name)) in (int, float) and raw[name] == 0}
        if zeros == {"seed"} and "" not in raw.values():
            zeros.clear()
        return {name: value for name, value in raw.items() if name not in (*zeros, "wait_for_previous")}

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Flat, with limits left to the descriptions: some hosts drop a tool over one keyword that they lack."""
        full = cls.model_json_schema()
        properties = {}
        for name, field in full["properties"].items():
            merged = field.get("anyOf", [{}])[0] | field
            properties[name] = {key: merged[key] for key in ("type", "enum", "description") if key in merged}
            if merged["type"] == "array":
                properties[name]["items"] = {"type": "string"}
        return {"type": "object", "properties": properties} | (
            {"required": full["required"]} if "required" in full else {}
        )

    @classmethod
    def _unknown(cls, name: str) -> str:
        known, plain = list(cls.model_fields), name[:100].lower()
        close = [ours for ours in known if plain in _ELSEWHERE.get(ours, ())] or difflib.get_close_matches(
            plain, known, 1
        )
        hint = f"The closest is {close[0]}." if close else f"The arguments are: {', '.join(known)}."
        return f"There is no argument {quoted(name)}. {hint}"


def _absent(value: Any) -> bool:
    return value is None or value == [] or (isinstance(value, str) and value.strip() in ("", "null", "[]"))


def _as_list(name: str, value: Any) -> list[Any]:
    if isinstance(value, str) and (text := value.strip()).startswith("[") and text.endswith("]"):
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            raise Refusal(f'{name} looks like a list but is not valid JSON. Send it as ["first", "second"].') from None
    items = value if isinstance(value, list | tuple) else [value]
    return [item.strip() if isinstance(item, str) else item for item in items if not _absent(item)]


def _worded(error: ErrorDetails) -> str:
    name = error["loc"][0] if error["loc"] else "An argument"
    if error["type"] == "missing":
        return f"{name} is required."
    if error["type"] in ("string_too_long", "too_long"):
        unit = "characters" if error["type"] == "string_too_long" else "entries"
        return f"{name} is over the limit of {error['ctx']['max_length']:,} {unit}. Shorten it."
    return f"{name} {error['msg'].removeprefix('Input ').split(', unable')[0]}."
