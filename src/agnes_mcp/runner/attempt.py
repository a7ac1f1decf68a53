"""One attempt at one image: ask, download, save, record."""

from dataclasses import replace

import anyio
from anyio import to_thread

from agnes_mcp.domain import Connection, Job
from agnes_mcp.errors import BadImage, Fault, ForbiddenAddress, NetworkError, Outcome, TooLarge, reason
from agnes_mcp.providers import kinds
from agnes_mcp.providers.replies import Found
from agnes_mcp.redaction import redact
from agnes_mcp.runner import fetching, retries, saving
from agnes_mcp.runner.ledger import Change, Ledger
from agnes_mcp.store.database import Tables

_DECODING_AT_ONCE = 2  # a decoded 4K picture takes 64 MB


class Attempter:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._home, self._clock = ledger, ledger.home, ledger.clock
        self._memory = anyio.Semaphore(_DECODING_AT_ONCE)

    async def run(self, job: Job, connection: Connection) -> bool:
        """Whether the job is queued for another attempt. Never raises, or the others in flight would be lost too."""
        first, extras = Found(None, job.receipt), list[Found]()
        try:
            if not job.receipt.link:
                first, *extras = await fetching.generate(job.request, connection, self._home.references, self._clock)
            job = replace(job, receipt=first.receipt)
            outcome = await self._collect(job, first.data, connection, linger=bool(extras))
        except Fault as fault:
            outcome = self._failed(job, fault, connection)
        except Exception as error:
            outcome = self._failed(job, self._ledger.unexpected(job, error, connection, Outcome.ACCEPTED), connection)
        notes = [await self._keep_extra(job, extra, connection) for extra in extras]
        settled = await self._ledger.settle(job.id, lambda tables, stored: outcome(tables, stored).noting(*notes))
        return settled is not None and settled.open

    async def _collect(self, job: Job, data: bytes | None, connection: Connection, *, linger: bool) -> Change:
        name, link = connection.endpoint.name, job.receipt.link
        if data:
            try:
                return await self._save(job, data, linger)
            except BadImage as error:
                if not link:
                    raise Fault("bad_reply", f"What {name} sent {error}.", "Try again.", Outcome.UNCLEAR) from None
        assert link  # a reply with neither is no image
        await self._ledger.note(job.id, lambda _, stored: replace(stored, receipt=job.receipt))
        for failures in range(connection.retries + 1):
            if failures:
                await self._clock.sleep(retries.backoff(failures - 1))
            try:
                return await self._save(job, await fetching.download(link, connection), linger)
            except (NetworkError, BadImage) as error:
                problem = redact(f"the file {error}" if isinstance(error, BadImage) else str(error), connection.key)
                if isinstance(error, ForbiddenAddress | TooLarge):
                    break
        advice = (
            f"get_images (or `agnes-mcp get {job.id}`) tries the download again for free. "
            f"{kinds.TRAITS[connection.endpoint.kind].download_advice} Its link is {link}"
        )
        cause = f"{name} made the image, but the download failed: {problem}."
        raise Fault("download", cause, " ".join(advice.split()), Outcome.ACCEPTED)

    async def _keep_extra(self, job: Job, extra: Found, connection: Connection) -> str:
        try:
            data = extra.data or await fetching.download(extra.receipt.link or "", connection)
            file = await to_thread.run_sync(saving.keep_extra, data, job, self._home)
        except Exception:  # nothing about an extra may cost the image that was asked for
            return f"The provider sent a further image, which could not be saved. {extra.receipt.link or ''}".strip()
        return f"The provider sent a further image, kept at {file.path}."

    async def _save(self, job: Job, data: bytes, linger: bool) -> Change:
        """`linger` says that more work follows before the outcome is recorded."""
        async with self._memory:
            try:
                kept = await to_thread.run_sync(saving.keep, data, job, self._home)
            except OSError as error:
                cause = f"The image was made, but no folder would take it ({reason(error)})."
                again = f", then fetch it with get_images. Its link is {job.receipt.link}" if job.receipt.link else "."
                raise Fault(
                    "disk", cause, f"Free some space for {job.delivery.output_dir}{again}", Outcome.ACCEPTED
                ) from None
            original, remarks, finished = kept.original, saving.remarks(job, kept), saving.Finished()
            if kept.decoded or linger:  # the rest takes a while, and a crash in it must not orphan the original
                await self._ledger.note(job.id, lambda _, stored: replace(stored, original=original))
            if kept.decoded:
                finished = await to_thread.run_sync(saving.finish, data, kept, job, self._home)
            del kept

        def done(tables: Tables, stored: Job) -> Job:
            export = finished.written.file if finished.written else None
            if finished.written:
                tables.jobs.note_new_file(finished.written.file.path, finished.written.replaced)
            stored = replace(stored, receipt=job.receipt, original=original, export=export)
            return replace(self._timed(stored, None), status="done").noting(*remarks, *finished.notes)

        return done

    def _failed(self, job: Job, fault: Fault, connection: Connection) -> Change:
        def failed(tables: Tables, stored: Job) -> Job:
            now = self._clock.now()
            if fault.outcome is Outcome.BUSY and fault.retry_after and fault.retry_after <= retries.PATIENCE:
                # The other images would only be refused too.
                tables.usage.rest(
                    job.request.provider, kinds.pace(job.request, connection).tier, now + fault.retry_after
                )
            stored = replace(self._timed(stored, fault.code), receipt=job.receipt)
            if stored.original:
                return replace(stored, status="done").noting(f"Only the original was saved. {fault.cause}")
            return retries.after_fault(stored, fault, connection, now)

        return failed

    def _timed(self, job: Job, error: str | None) -> Job:
        *earlier, last = job.attempts
        seconds = last.seconds or round(self._clock.now() - last.started, 3)  # a resumed download adds nothing
        return replace(job, attempts=(*earlier, replace(last, seconds=seconds, error=error)))
