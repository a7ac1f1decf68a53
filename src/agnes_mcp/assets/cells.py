"""The steps that split a sheet into cells, and that align frames. They load OpenCV only when they are used."""

from collections.abc import Sequence
from dataclasses import replace

from agnes_mcp import imaging
from agnes_mcp.assets import movements
from agnes_mcp.assets.draft import Draft, UnfitPicture
from agnes_mcp.domain import Box, CutOut, Pixels, Split, Steady, Step, Unpack
from agnes_mcp.imaging import Picture


def split(step: Split, draft: Draft) -> list[Draft]:
    from agnes_mcp.imaging import splitting, steadying

    picture, notes = draft.cropped_picture(), draft.notes
    if step.count == 1:
        sheet = splitting.whole(picture)
    else:
        sheet = splitting.split(picture, step.count, step.columns, is_a_movement=step.is_a_movement)
    if sheet.caveat:
        notes = (*notes, sheet.caveat)
    found = len(sheet.cells)
    if step.count and found != step.count:
        if found > 1:
            raise UnfitPicture("outputs.other_count", found=found, count=step.count)
        raise UnfitPicture("outputs.none_apart", found=found, count=step.count)
    if not step.count and found < 2:
        raise UnfitPicture("outputs.nothing_to_split")

    has_figures = not sheet.has_panels
    pictures = steadying.frames_of(sheet) if step.is_a_movement and has_figures else splitting.on_one_canvas(sheet)
    template = replace(
        draft,
        whole=replace(draft.whole, animated=False),
        is_one_of_many=has_figures,
        backdrop=sheet.backdrop,
        milliseconds=None,
        notes=notes,
    )
    return [
        replace(_draft_at_sheet_scale(template, each), cut=_box_as_fractions(cell.place, picture))
        for each, cell in zip(pictures, sheet.cells, strict=True)
    ]


def in_working_order(cut_out: CutOut, rest: Sequence[Step], sheet: Draft) -> list[Step]:
    """Return the steps with the split before the cut-out, if the sheet is of panels.

    The matting model looks for one subject on one background, so given a whole sheet it loses the pale ones.
    """
    from agnes_mcp.imaging import splitting

    at, split = next((at, step) for at, step in enumerate(rest) if isinstance(step, Split))
    if split.is_a_movement or not splitting.is_in_panels(sheet.cropped_picture(), split.count):
        return [cut_out, *rest]
    return [split, replace(cut_out, required=False), *rest[:at], *rest[at + 1 :]]  # a tile may be all pattern


def unpack(step: Unpack, atlas: Draft) -> list[Draft]:
    picture, template = atlas.cropped_picture(), replace(atlas, is_one_of_many=True)
    durations = step.each_ones_milliseconds or [step.milliseconds] * len(step.places)
    return [
        replace(template, milliseconds=milliseconds or None).with_picture(picture.crop(place), place.size)
        for place, milliseconds in zip(step.places, durations, strict=True)
    ]


def steadied(step: Steady, drafts: Sequence[Draft]) -> list[Draft]:
    """Align cut-out frames with each other. Each figure keeps its height above the bottom of its own picture."""
    from agnes_mcp.imaging import steadying

    if any(draft.movement for draft in drafts):  # the frames of an existing animation are already aligned
        return movements.at_one_scale(drafts) if step.is_one_figure else list(drafts)
    pictures = [draft.resized_picture() for draft in drafts]
    if not all(map(imaging.is_cut_out, pictures)):
        return list(drafts)
    if step.only_if_alike and not steadying.are_one_figure(pictures):
        return list(drafts)
    frames = steadying.steadied_in_place(pictures)
    return [
        replace(draft.with_picture(frame, imaging.pixels_of(frame)), is_one_of_many=True)
        for draft, frame in zip(drafts, frames, strict=True)
    ]


def _box_as_fractions(place: Box, sheet: Picture) -> tuple[float, ...]:
    width, height = sheet.size
    return place.left / width, place.top / height, place.size.width / width, place.size.height / height


def _draft_at_sheet_scale(sheet: Draft, picture: Picture) -> Draft:
    scale = sheet.pixels.width / sheet.crop.size.width
    return sheet.with_picture(picture, Pixels(*(max(1, round(edge * scale)) for edge in picture.size)))
