"""The picture that the user saw in a file, with all the detail that is still to be had of it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agnes_mcp import imaging
from agnes_mcp.assets.masters import is_more_than_the_original, master_of
from agnes_mcp.assets.originals import is_intact, read_first
from agnes_mcp.assets.pipeline import as_generated
from agnes_mcp.domain import Basis, Box, ImageFile, Job, Output, Pixels
from agnes_mcp.errors import NotFound, Refusal
from agnes_mcp.imaging import Decoded, Picture


@dataclass(frozen=True)
class View:
    whole: Decoded  # the most that there is to draw on
    data: bytes | None  # a file that holds just that, if one does
    basis: Basis
    crop: Box  # the part of it that was seen,
    pixels: Pixels  # at what size,
    format: str  # and in what format

    @property
    def is_whole(self) -> bool:
        return self.crop == imaging.pixels_of(self.whole.picture).box

    def in_detail(self) -> Picture:
        return imaging.shown(self.whole.picture, self.crop, self.crop.size)

    def as_seen(self) -> Picture:
        return imaging.shown(self.whole.picture, self.crop, self.pixels)


def of_bytes(data: bytes, scale: float = 1) -> View:
    """`scale` is how much of its detail is needed."""
    decoded = imaging.decode(data, scale)
    pixels = imaging.pixels_of(decoded.picture)
    seen = imaging.upright_pixels(data) if scale < 1 and decoded.info.format == "jpg" else pixels
    return View(decoded, data if seen == pixels else None, "itself", pixels.box, seen, decoded.info.format)


def of_job(job: Job, file: ImageFile | None, copies: Path) -> View:
    """`file` is one of the job's. None means the image as such, for one that never got a file of its own."""
    if isinstance(file, Output):
        view = _from_the_original(job, file, copies) if _has_more_behind_it(job, file) else None
        view = view or _of_file(file)
    else:
        view = None
    if not view and (view := _of_file(job.original)):
        view = replace(view, basis="original")
        if file is not job.original and is_more_than_the_original(job):
            with suppress(Refusal):
                master = master_of(job, view.whole, copies).decoded
                pixels = imaging.pixels_of(master.picture)
                view = View(master, None, "master", pixels.box, pixels, "png")
    if not view:
        raise NotFound("history.file_gone", id=job.id)
    return view


def before_its_jpeg(job: Job, output: Output, copies: Path) -> View | None:
    """A cut-out as it was before this file put it on white, if it was one."""
    view = _from_the_original(job, replace(output, format="png"), copies) if _has_more_behind_it(job, output) else None
    return view if view and imaging.is_cut_out(view.whole.picture) else None


def _of_file(file: ImageFile | None) -> View | None:
    if (data := read_first(file)) is None:
        return None
    view = of_bytes(data)
    return replace(view, whole=as_generated(view.whole, imaging.verify(data)))


def _has_more_behind_it(job: Job, output: Output) -> bool:
    if output.basis == "itself" or not job.original or not (output.crop or output.main):  # format 1 kept no crop
        return False
    whole = job.patch.canvas.size if job.patch else job.original.pixels
    is_the_master = (
        output.basis == "master" and output.format == "png" and output.crop == whole.box == output.pixels.box
    )
    return not (is_the_master and is_intact(output))


def _from_the_original(job: Job, output: Output, copies: Path) -> View | None:
    """None if the original or a copy is gone, or is no longer what the output was made from."""
    try:
        original = _of_file(job.original)
        if not (original and job.original) or original.whole.info.pixels != job.original.pixels:
            return None
        whole = master_of(job, original.whole, copies).decoded if output.basis == "master" else original.whole
    except Refusal:
        return None
    crop = output.crop or imaging.frame(whole.picture, output.pixels)
    if output.format == "jpg" and whole.picture.mode == "RGBA":
        whole = replace(whole, picture=imaging.on_background(whole.picture.crop(crop)), altered=True)
        return View(whole, None, "itself", crop.size.box, output.pixels, output.format)
    data = original.data if whole is original.whole else None
    return View(whole, data, output.basis, crop, output.pixels, output.format)
