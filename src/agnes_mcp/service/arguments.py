"""What each operation takes. The descriptions are what a model reads, on every turn, so they are brief."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agnes_mcp import sizes
from agnes_mcp.domain import Anchor, Format, Status
from agnes_mcp.errors import Refusal
from agnes_mcp.service.lenient import Arguments

MAX_PROMPT = 32_000
MAX_IMAGES = 50
MAX_REFERENCES = 16
_SPELLINGS = {"jpeg": "jpg", "centre": "center", "middle": "center", "canceled": "cancelled"}


def _word(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = value.lower().removeprefix("image/").removeprefix(".")
    return _SPELLINGS.get(word, word)


def _ratio(text: str) -> str | None:
    return None if text.lower() == "auto" else sizes.parse_ratio(text)


def _split(ids: list[str]) -> list[str]:
    if not (found := [part for text in ids for part in re.split(r"[\s,，;]+", text) if part]):
        raise Refusal("ids is required.")
    return found


Word = BeforeValidator(_word)
Name = Annotated[str, Field(max_length=200)]
Size = Annotated[str, AfterValidator(sizes.parse_size)]
Ratio = Annotated[str, AfterValidator(_ratio)]
FileFormat = Annotated[Format, Word]
Quality = Annotated[Literal["auto", "low", "medium", "high", "xhigh", "max"], Word]
Sources = Annotated[list[str], Field(max_length=MAX_REFERENCES)]


class _Sized(Arguments):
    @model_validator(mode="after")
    def _size_and_ratio_agree(self) -> Self:
        sizes.check_agreement(getattr(self, "size"), getattr(self, "ratio"))  # noqa: B009 (each subclass describes its own)
        return self


class Generate(_Sized):
    lists = ("images", "subjects")
    numbers = ("count", "seed")

    prompt: str = Field(max_length=MAX_PROMPT, description="What to draw, or what to change. Up to 32,000 characters.")
    size: Size | None = Field(None, description="1K, 2K, 3K, 4K, auto, or exact pixels like 1200x630 (cropped to fit).")
    ratio: Ratio | None = Field(None, description="Like 16:9, 1:1 or 4:5. Not with exact pixels.")
    images: Sources = Field([], description="Images to edit or combine: ids, paths or URLs. Up to 16 (6 on Agnes).")
    mask: str | None = Field(
        None, description="Its transparent (or white) areas change in the first image. Not on Agnes."
    )
    count: int = Field(1, ge=1, le=4, description="Variants, 1 to 4.")
    subjects: Annotated[list[str], Field(max_length=MAX_IMAGES)] = Field(
        [], description="One image each, replacing {subject} in the prompt. Up to 50 images a call."
    )
    out: str | None = Field(None, description="File (.png, .jpg, .webp) or folder/ to write, relative to the project.")
    format: FileFormat | None = None
    overwrite: bool = Field(False, description="Replace an existing out file; the old one is kept.")
    preset: Name | None = Field(None, description="A preset saved with set_defaults.")
    provider: Name | None = Field(None, description="Leave out for the default; set_defaults lists them.")
    model: Name | None = None
    quality: Quality | None = Field(None, description="Not on Agnes.")
    background: Annotated[Literal["auto", "opaque", "transparent"], Word] | None = Field(
        None, description="Not on Agnes."
    )
    seed: int | None = Field(None, description="0 to 999, on Agnes.")


class Ids(Arguments):
    lists = ("ids",)

    ids: Annotated[list[str], Field(max_length=100), AfterValidator(_split)] = Field(description="Image or batch ids.")


class Export(_Sized):
    numbers = ("max_kb",)

    image: str = Field(description="An image id or a path.")
    size: Size | None = Field(None, description="Exact pixels like 600x200, up to 8192, or 1K to 4K for the long edge.")
    ratio: Ratio | None = Field(None, description="Crop to a shape like 16:9.")
    anchor: Annotated[Anchor, Word] = Field("center", description="The side that a crop keeps.")
    format: FileFormat | None = None
    max_kb: int | None = Field(None, ge=1, le=1_000_000, description="Largest file size.")
    out: str | None = Field(None, description="File or folder/ to write, relative to the project.")
    overwrite: bool = Field(False, description="Replace an existing out file; the old one is kept.")


class Search(Arguments):
    numbers = ("limit",)

    query: str = Field("", max_length=500, description="Words that must all be in the prompt or file name.")
    since: Name | None = Field(None, description="ISO date or time, today, yesterday, or an age like 7d.")
    until: Name | None = Field(None, description="As since; a date includes that day.")
    status: Annotated[Status, Word] | None = None
    limit: int = Field(20, ge=1, le=100, description="20 by default, at most 100.")
    cursor: Name | None = Field(None, description="From the previous page.")


class Defaults(_Sized):
    lists = ("images",)

    provider: Name | None = None
    model: Name | None = None
    size: Size | None = Field(None, description="1K to 4K, auto, or exact pixels.")
    ratio: Ratio | None = None
    quality: Quality | None = None
    format: FileFormat | None = None
    preset: Name | None = Field(None, description="Save under this name instead of as the defaults.")
    template: str | None = Field(
        None, max_length=MAX_PROMPT, description="For a preset: style text around {prompt}, else appended."
    )
    images: Sources = Field([], description="For a preset: style references (ids, paths or URLs).")
    reset: bool = Field(False, description="Clear the defaults, or delete the preset, first.")
