"""The pictures that go with an answer, for the model to judge its images by."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from agnes_mcp import imaging
from agnes_mcp.assets import files
from agnes_mcp.domain import Cell, Icon, Image, Stitch
from agnes_mcp.errors import Refusal
from agnes_mcp.frozen import Frozen
from agnes_mcp.service.context import Service
from agnes_mcp.service.library.viewing import preview_of

FEW = 4
_SHEET_BYTES, _MOST_ON_A_SHEET = 80_000, 100
_MOST_BESIDE_THEIR_SOURCE = 24  # with more, each would be too small to judge


class Showing(Frozen):
    """The distinct pictures of an answer. A picture that has several files is shown once, by the largest."""

    images: Sequence[Image]
    numbers: Sequence[int]  # for each of the answer's images, from 1

    @classmethod
    def of(cls, images: Sequence[Image]) -> "Showing":
        largest: dict[object, Image] = {}
        for image in images:
            earlier = largest.setdefault(_picture_key(image), image)
            largest[_picture_key(image)] = max(
                earlier, image, key=lambda each: each.file.pixels.area if each.file else 0
            )
        pictures = list(largest)
        return cls(list(largest.values()), [pictures.index(_picture_key(image)) + 1 for image in images])

    @property
    def models(self) -> list[str]:
        """Return a label naming each picture's model if one call used several models, and otherwise an empty list."""
        purchases = [image.purchase for image in self.images if image.purchase]
        makers = [(purchase.request.provider, purchase.request.model) for purchase in purchases]
        is_one_call = len(purchases) == len(self.images) and len({purchase.batch for purchase in purchases}) == 1
        if not is_one_call or len(set(makers)) == 1 or any(purchase.first_request for purchase in purchases):
            return []
        by_model = len({model for _, model in makers}) == len(set(makers))
        return [model if by_model else f"{provider}: {model}" for provider, model in makers]

    @property
    def is_a_sheet(self) -> bool:
        return len(self.images) > FEW or bool(self.models)

    def previews(self, service: Service, max_bytes: int, numbers: Collection[int]) -> list[bytes]:
        """Return a preview of each picture or, if there are many, one contact sheet of the pictures in `numbers`."""
        if not self.is_a_sheet:
            pictures = [picture for image in self.images if (picture := preview_of(service, image))]
            return [imaging.within(picture, max_bytes // len(pictures)) for picture in pictures]
        if any(image.is_open for image in self.images):  # or each poll would send the sheet again
            return []
        chosen = sorted(numbers)[:_MOST_ON_A_SHEET]
        shown = [self.images[number - 1] for number in chosen]
        models = [model for number, model in enumerate(self.models, 1) if number in numbers]
        cells = [preview_of(service, image) or _placeholder_word(image) for image in shown]
        if all(isinstance(cell, str) for cell in cells):
            return []
        sources = (
            [_source_preview(service, image) for image in shown] if len(shown) <= _MOST_BESIDE_THEIR_SOURCE else []
        )
        titles = [_title_of(image) for image in shown]
        labels = [f"{title} {model}".strip() for model, title in zip(models, titles, strict=False)] or titles
        sheet = imaging.contact_sheet(
            cells,
            min(max_bytes, _SHEET_BYTES),
            labels,
            numbers=chosen,
            columns=len(set(models)) or None,
            beside=sources if len(set(sources)) > 1 else (),  # one source for all would only be repeated
        )
        return [sheet]


def _picture_key(image: Image) -> object:
    """Return a key that is equal for files of one call that differ only in their size."""
    asset = image.asset
    if not image.entry or not asset.sources:
        return asset.id or image.id
    if asset.unfit:  # all that it has to show is its original
        return asset.generation or asset.id
    shape = round(image.file.pixels.aspect, 1) if image.file and image.status == "done" else None
    icon = asset.last_step(Icon)
    return asset.sources, asset.last_step(Cell), shape, icon and (icon.part, icon.span)


def _placeholder_word(image: Image) -> str:
    """Return the word that a contact sheet shows for an image that has no preview."""
    return "missing" if image.status == "done" else image.status


def _title_of(image: Image) -> str:
    if image.purchase:
        return (image.asset.subject if image.asset.request else image.purchase.subject) or ""
    return image.file.path.name if image.file else image.asset.subject


def _source_preview(service: Service, image: Image) -> bytes | None:
    edit, stitch = image.purchase, image.asset.last_step(Stitch)
    if not edit or not edit.source_pixels:
        return None
    name = (stitch.source if stitch else edit.request.references[0]).name
    with suppress(Refusal), service.decoding:
        scale = imaging.PREVIEW_EDGE / max(edit.source_pixels)
        return imaging.preview(imaging.decode(files.read(service.home.references / name), scale).picture)
    return None
