"""From a provider's bytes to the files that its call asked for, unless that call no longer owns them."""

import logging
from dataclasses import replace

from agnes_mcp import assets, imaging, sizes
from agnes_mcp.config.home import Home
from agnes_mcp.domain import ImageFile, Job, Recipe
from agnes_mcp.errors import NotFound, Refusal, reason
from agnes_mcp.files import disk
from agnes_mcp.messages import Message, msg
from agnes_mcp.store import Tables, lifecycle


class Delivering:
    """One image's way: `keep` (unless its original is on disk), `check_claim`, `prepare`, `finish`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._data: bytes | None = None
        self._info: imaging.ImageInfo | None = None
        self._decoded: imaging.Decoded | None = None
        self._disowned: Message | None = None
        self._staged: assets.Staged | None = None
        self._written: assets.Written | None = None
        self._doubt: Message | None = None
        self._notes: list[Message] = []

    def keep(self, data: bytes, job: Job, *, go_on: bool) -> ImageFile:
        """Raises BadImage if the bytes are no whole image, OSError if no folder takes them.

        `go_on` says that `prepare` follows at once, and so the picture is worth holding in memory.
        """
        delivery = job.delivery
        decoding = go_on and bool(delivery.preview or delivery.destination or delivery.recipe != Recipe())
        original, self._info, self._decoded = assets.keep_original(
            data, job, self._home.spare_output, decoding=decoding
        )
        self._data, expected = data if go_on else None, job.request.offer.pixels
        if original.path.parent != delivery.output_dir:
            self._notes.append(msg("job.elsewhere", wanted=delivery.output_dir, folder=original.path.parent))
        if (
            expected
            and not job.patch
            and not sizes.honoured(expected, original.pixels, any_tier=bool(delivery.recipe.pixels))
        ):
            self._notes.append(msg("provider.other_size", sent=original.pixels, expected=expected))
        return original

    def has_work(self, job: Job) -> bool:
        """Whether anything is to be made from the pixels."""
        delivery = job.delivery
        wants_pixels = delivery.preview or delivery.destination or assets.is_more_than_the_original(job)
        if wants_pixels or not (self._info and job.original):
            return True
        return assets.would_change(delivery.recipe, self._info, job.original.bytes)

    def check_claim(self, tables: Tables, job: Job) -> None:
        self._disowned = _why_disowned(tables, job)

    def prepare(self, job: Job) -> None:
        """Stage the output, and save the preview. The image is safe by now, so what goes wrong here is only a note."""
        assert job.original
        try:
            if not (data := self._data or assets.read_first(job.original)):
                raise NotFound("files.absent", path=job.original.path)
            decoded = assets.as_generated(self._decoded or imaging.decode(data), self._info or imaging.verify(data))
            preview = self._stage(job, data, decoded)
        except (Refusal, MemoryError) as error:
            self._export_failed(error)
            preview = None
        finally:
            self._data = self._decoded = None
        self._save_preview(job, preview)

    def _stage(self, job: Job, data: bytes, original: imaging.Decoded) -> bytes | None:
        """Returns the preview."""
        delivery, master = job.delivery, None
        assert job.original
        try:
            master = None if self._disowned else assets.master_of(job, original, self._home.references)
        except assets.Unmade as unmade:
            self._notes.append(msg("outputs.only_the_original", why=unmade.message, id=job.id))
        as_it_came = master and master.decoded is original
        if not master or (
            as_it_came and not (delivery.destination or assets.would_change(delivery.recipe, original.info, len(data)))
        ):
            return assets.preview_of(original.picture) if delivery.preview else None
        self._doubt = master.doubt
        self._notes += filter(None, [master.doubt])
        rendering = assets.render(
            data if as_it_came else None,
            master.decoded,
            delivery.recipe,
            basis="original" if as_it_came else "master",
            preview=delivery.preview,
        )
        destination = delivery.destination or assets.beside(job.original.path.stem, job.original.path.parent, rendering)
        self._staged = assets.stage(rendering, destination, job.id)
        return rendering.preview

    def finish(self, tables: Tables, job: Job) -> Job:
        """Inside the transaction that ends the job, so that no later call can claim the file in between."""
        if disowned := _why_disowned(tables, job):
            if self._staged:
                self._save_preview(job, None)  # it shows a file that will not be
            return lifecycle.noting(lifecycle.finish(job), *self._notes, disowned)
        if self._disowned and job.assignment:  # a repeat has asked for the file meanwhile
            return lifecycle.write_again(job, job.assignment, (*job.notes, *self._notes))
        if self._staged and job.original:
            overwrite = bool(job.delivery.destination and job.delivery.destination.overwrite and not self._doubt)
            try:
                # Kept, since the transaction may fail and be tried again.
                self._written = self._written or self._staged.place(
                    job.original.path.parent, overwrite=overwrite, again=job.adoptions > 0
                )
            except Refusal as refusal:
                self._export_failed(refusal)
                self._save_preview(job, None)
        job = lifecycle.noting(job, *self._notes)
        if written := self._written:
            tables.jobs.note_new_file(written.output.path, written.replaced)
            job = lifecycle.noting(lifecycle.with_output(job, replace(written.output, main=True)), *written.notes)
        return lifecycle.finish(job)

    def discard(self) -> None:
        if self._staged:
            self._staged.discard()

    def _export_failed(self, error: Exception) -> None:
        self._notes.append(msg("outputs.failed", reason=reason(error)))

    def _save_preview(self, job: Job, preview: bytes | None) -> None:
        path = self._home.preview(job.id)
        try:
            disk.write_cache(path, preview) if preview else disk.discard(path)
        except OSError as error:
            logging.warning("The preview of %s was not saved: %s", job.id, error)


def _why_disowned(tables: Tables, job: Job) -> Message | None:
    if not (destination := job.delivery.destination):
        return None
    path = destination.path(job.delivery.recipe.format)
    if job.unwanted:
        return msg("outputs.cancelled", path=path)
    if not tables.jobs.holds_its_claim(job):
        return msg("outputs.claimed", path=path)
    return None
