"""The master: a provider's picture after its cut-out or its stitch.

It is never stored. The original and the job's copies always are, and making it again takes a second.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from agnes_mcp import imaging
from agnes_mcp.assets.originals import MAX_FILE_BYTES
from agnes_mcp.domain import KEY_COLOURS, Job, Patch
from agnes_mcp.errors import Refusal
from agnes_mcp.files import disk
from agnes_mcp.imaging import Decoded, ImageInfo, Picture, Provenance
from agnes_mcp.messages import Message, msg

if TYPE_CHECKING:
    from agnes_mcp.imaging.keying import CutOut


class Unmade(Refusal):
    """The picture does not lend itself to the cut-out or the stitch."""


@dataclass(frozen=True)
class Master:
    decoded: Decoded
    doubt: Message | None = None  # why it cannot be vouched for, and so may replace nothing


def is_more_than_the_original(job: Job) -> bool:
    return bool(job.patch) or job.request.background == "transparent"


def master_of(job: Job, original: Decoded, copies: Path) -> Master:
    """Raises Unmade."""
    master = Master(original)
    if job.request.background == "transparent" and not imaging.is_cut_out(original.picture):
        try:
            # A picture that was transparent may fill its frame. Of any other, the ground goes nearly all round.
            was_clear = bool(job.patch) or any(reference.flat for reference in job.request.references[:1])
            master = cut_out(original, None, KEY_COLOURS[job.request.key] if was_clear else None)
        except Unmade:
            if not job.patch or job.request.extending:  # a region may rightly come back with no ground in it
                raise
    return _stitched(job.patch, master, copies) if job.patch else master


def cut_out(
    decoded: Decoded, matting_model: Callable[[], Path] | None, asked: tuple[int, int, int] | None = None
) -> Master:
    """The model is fetched only where the ground alone will not do. `asked` is as for `background.measure`."""
    from agnes_mcp.imaging import background, keying, matting

    plain = background.measure(picture := decoded.picture, asked)
    if plain and plain.is_key:
        return _checked(decoded, keying.cut(picture, plain))
    if plain and plain.chequered:
        return _checked(decoded, matting.off_its_squares(picture, plain))
    if not matting_model:
        raise Unmade("outputs.no_key")
    return _checked(decoded, matting.cut(picture, matting.predict(picture, matting_model()), plain))


def _checked(before: Decoded, cut: "CutOut") -> Master:
    if not imaging.is_cut_out(cut.picture) or cut.picture.getchannel("A").getextrema()[1] != 255:
        raise Unmade("outputs.no_subject")
    return Master(_changed(before, cut.picture), msg("outputs.doubtful_cut") if cut.doubtful else None)


def _stitched(patch: Patch, answer: Master, copies: Path) -> Master:
    from agnes_mcp.imaging import stitching

    source = imaging.decode(disk.read_bytes(copies / patch.source.name, MAX_FILE_BYTES))
    mask = patch.box and imaging.masks.of_box(patch.box, imaging.pixels_of(source.picture))
    if patch.mask:
        mask = imaging.masks.from_stored(disk.read_bytes(copies / patch.mask.name, MAX_FILE_BYTES))
    if not (stitched := stitching.stitch(source.picture, mask, patch.canvas, patch.window, answer.decoded.picture)):
        raise Unmade("outputs.not_aligned")
    theirs = answer.decoded.provenance or Provenance()
    provenance = source.provenance or replace(theirs, source_type="compositeWithTrainedAlgorithmicMedia")
    doubts = {"seam": msg("outputs.seam"), "unfilled": msg("outputs.unfilled"), "unchanged": msg("outputs.unchanged")}
    doubt = doubts[stitched.flaw] if stitched.flaw else answer.doubt
    return Master(replace(_changed(source, stitched.picture), provenance=provenance), doubt)


def _changed(before: Decoded, picture: Picture) -> Decoded:
    """No file holds it, and only a PNG could without loss."""
    return replace(
        before, picture=picture, info=ImageInfo("png", imaging.pixels_of(picture)), orientation=1, altered=True
    )
