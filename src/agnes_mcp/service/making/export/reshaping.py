"""What an export does to one picture: its cut-out, its frame and its ground, for each size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp import assets, imaging, sizes
from agnes_mcp.assets import Rendering, View
from agnes_mcp.domain import Format, Output, Pixels, Recipe
from agnes_mcp.errors import Refusal, quoted
from agnes_mcp.imaging import Picture
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.arguments import Export
from agnes_mcp.service.library.sources import Source

_ICON_EDGES, _LARGEST_ICON = (16, 32, 48), 256


@dataclass(frozen=True)
class Reshaping:
    call: Export
    format: Format | None  # if one was named
    is_icon: bool
    preview: bool
    matting_model: Callable[[], Path]
    copies: Path

    @property
    def transparent(self) -> bool:
        return (self.call.background or "").lower() == "transparent"

    @property
    def colour(self) -> tuple[int, int, int] | None:
        return imaging.colour_of(self.call.background) if self.call.background else None

    @property
    def sizes(self) -> list[str | None]:
        """One for each file, or for each picture in an icon."""
        given: list[str | None] = [*dict.fromkeys(self.call.sizes)] or [self.call.size]
        if not self.is_icon:
            return given
        if given == [None]:
            return [f"{edge}x{edge}" for edge in _ICON_EDGES]
        return [*dict.fromkeys(sizes.with_both_edges(size, None, 1) for size in given)]

    def check(self) -> None:
        if self.call.background and not (self.transparent or self.colour):
            raise Refusal("call.colour", text=quoted(self.call.background))
        if self.transparent and self.format == "jpg":
            raise Refusal("call.transparent_jpeg")
        for pixels in map(sizes.exact_of, self.sizes if self.is_icon else ()):
            if not pixels or pixels.aspect != 1 or pixels.width > _LARGEST_ICON or self.call.ratio not in (None, "1:1"):
                raise Refusal("call.icon_size", limit=_LARGEST_ICON)

    def pixels(self, source: Source, size: str | None) -> Pixels | None:
        """Those of a file, if they can be told before the picture is read."""
        if self.call.fit == "subject" and not self.call.ratio:
            return sizes.exact_of(size)
        return sizes.export_pixels(seen, size, self.call.ratio) if (seen := source.glance()).area else None

    def renderings(self, source: Source) -> tuple[list[Rendering], Message | None]:
        """One for each file, and any doubt about their cut-out."""
        with source.naming():
            view, doubt = source.view(self._scale(source)), None
        if self.transparent and source.job and isinstance(source.file, Output) and source.file.format == "jpg":
            view = assets.views.before_its_jpeg(source.job, source.file, self.copies) or view
        if self.transparent and not imaging.is_cut_out(view.whole.picture):
            view, doubt = self._cut_out(view)
        if self.call.fit == "subject":
            view = _trimmed(view)
        made = [self._rendered(source, view, size) for size in self.sizes]
        return [self._icon(made)] if self.is_icon else made, doubt

    def _scale(self, source: Source) -> float:
        """How much of the source's detail the largest file can use."""
        seen, wanted = source.glance(), [self.pixels(source, size) for size in self.sizes]
        if self.transparent or not all(wanted):
            return 1
        return max(max(each.width / seen.width, each.height / seen.height) for each in wanted if each)

    def _cut_out(self, view: View) -> tuple[View, Message | None]:
        """Of what was seen, and not of a subject that its crop had left out."""
        seen = replace(view.whole, picture=view.in_detail())
        try:
            cut = assets.cut_out(seen, None if self.call.fit == "pad" else self.matting_model)
        except assets.Unmade:
            if self.call.fit == "pad":  # where a photo keeps its own ground, and only the border is clear
                return view, None
            raise
        return View(cut.decoded, None, "itself", view.crop.size.box, view.pixels, view.format), cut.doubt

    def _rendered(self, source: Source, view: View, size: str | None) -> Rendering:
        call = self.call
        notes: tuple[Message, ...] = ()
        pixels = sizes.export_pixels(view.pixels, size, call.ratio)
        if not (pixels or call.ratio) and isinstance(source.file, Output):  # what the call leaves open stays as seen
            pixels = view.pixels
        if call.fit != "crop":
            view, notes = self._padded(view, pixels)
        inherited = assets.inherited_format(view.format)
        is_clear = not self.colour and (self.transparent or imaging.is_cut_out(view.whole.picture))
        recipe = Recipe(
            pixels=pixels,
            crop=call.ratio,
            anchor=call.anchor,
            format="png" if self.is_icon else self.format or ("png" if is_clear and inherited == "jpg" else inherited),
            max_bytes=call.max_kb * 1000 if call.max_kb and not self.is_icon else None,
            any_format=not self.format,
        )
        # A camera's file may tell where its owner lives, and an export is made to be published.
        whole, data = view.whole, view.data
        if data and not source.job:
            data = None if whole.altered or whole.animated else imaging.stripped(data, whole.info.format)
        data = data and imaging.with_provenance_if_bare(data, whole.info.format, whole.provenance)
        reframed = call.anchor != "center" or ("anchor" in call.model_fields_set and bool(size or call.ratio))
        rendering = assets.render(
            data,
            whole,
            recipe,
            basis=view.basis,
            seen=None if reframed else view.crop,
            ground=self.colour,
            preview=self.preview,
        )
        return replace(rendering, notes=(*notes, *rendering.notes))

    def _padded(self, view: View, pixels: Pixels | None) -> tuple[View, tuple[Message, ...]]:
        seen, ratio = view.crop.size, self.call.ratio
        if not (pixels or ratio):
            return view, ()
        frame = pixels or sizes.enclosing(view.pixels, float(sizes.aspect_of(ratio or "1:1")))
        inner = sizes.cropped(frame, f"{seen.width}:{seen.height}")
        picture = imaging.padded(imaging.shown(view.whole.picture, view.crop, inner), frame, self.call.anchor)
        was_clear = self.call.fit == "subject" or imaging.has_transparency(view.whole.picture)
        if not (self.colour or self.transparent or self.is_icon or was_clear):
            picture = imaging.on_background(picture)
        notes = (msg("outputs.scaled_up", source=seen, target=inner),) if inner.width > seen.width + 1 else ()
        return _of_picture(view, picture, frame), notes

    def _icon(self, frames: Sequence[Rendering]) -> Rendering:
        data = imaging.icon([imaging.decode(frame.data).picture for frame in frames])
        largest, limit = max(frames, key=lambda frame: frame.info.pixels), self.call.max_kb
        if limit and len(data) > limit * 1000:
            least = len(data) // 1000 + 1
            raise Refusal("outputs.will_not_fit", pixels=largest.info.pixels, format="ico", least=least)
        return replace(largest, data=data, info=imaging.identify(data), basis="itself")


def _trimmed(view: View) -> View:
    picture = view.in_detail()
    if not (imaging.is_cut_out(picture) and (subject := imaging.subject_of(picture))):
        raise Refusal("call.no_subject_to_fit")
    scale = view.pixels.width / picture.width
    return _of_picture(view, picture.crop(subject), Pixels(*(max(1, round(edge * scale)) for edge in subject.size)))


def _of_picture(before: View, picture: Picture, pixels: Pixels) -> View:
    whole = replace(before.whole, picture=picture, altered=True)
    return View(whole, None, "itself", imaging.pixels_of(picture).box, pixels, before.format)
