"""How far a call's images are, and how long the rest should take."""

import functools
import math
import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Self

from agnes_mcp.domain import MAX_IN_FLIGHT, Image, Request
from agnes_mcp.frozen import Frozen
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.library.lookup import is_batch_id
from agnes_mcp.service.library.states import span, state_of
from agnes_mcp.store import Tables
from agnes_mcp.store.charges import Timing, pricing_key

_DEFAULT_SECONDS = 50
_RECENT_TIMINGS = 7
_SECONDS_TO_BUILD = 1


class Progress(Frozen):
    images: Sequence[Image]
    batch: str | None  # set if all the images are of one batch
    now: float
    usual_seconds: Mapping[str, float]  # for each generation that is open, by its id
    trouble: Message | None  # why their results cannot be stored at the moment

    @classmethod
    def of(cls, tables: Tables, ids: Sequence[str], images: Sequence[Image], trouble: Message | None) -> Self:
        awaited = [image.purchase for image in images if image.purchase and image.purchase.is_open]
        timings = {name: tables.charges.timings(name) for name in {each.request.provider for each in awaited}}
        usual = {each.id: _usual_seconds(each.request, timings[each.request.provider]) for each in awaited}
        batches = {ids[0].lower()} if len(ids) == 1 and is_batch_id(ids[0]) else {image.batch for image in images}
        batch = batches.pop() if len(batches) == 1 else None
        return cls(images, batch, time.time(), usual, trouble)

    @functools.cached_property
    def open(self) -> list[Image]:
        return [image for image in self.images if image.is_open]

    @property
    def eta_seconds(self) -> int:
        return math.ceil(max(1, *(self._seconds_left(position, image) for position, image in enumerate(self.open))))

    def _seconds_left(self, position: int, image: Image) -> float:
        generation = image.purchase
        if not generation or not generation.is_open:
            return (position + 1) * _SECONDS_TO_BUILD
        usual = self.usual_seconds[generation.id]
        if generation.status == "running":
            return usual - max(0, self.now - generation.attempts[-1].started)
        behind_others = position // MAX_IN_FLIGHT * usual
        held_back = generation.wait.until - self.now if generation.wait else 0
        return max(behind_others, held_back) + usual

    @property
    def message(self) -> Message:
        """Return a one-line progress report for a call that has unfinished images."""
        if self.trouble:
            return self.trouble
        unfinished, total = self.open, len(self.images)
        parts = [msg("progress.finished", count=total - len(unfinished), total=total)] if total > 1 else []
        if total == 1 or unfinished[0].asset.progress:
            parts.append(state_of(unfinished[0], self.now))
        elif not unfinished[0].asset.is_export:
            parts += self._counts()
        return msg("progress.line", parts=parts, span=span(self.eta_seconds))

    def _counts(self) -> list[Message]:
        queued, parts = [image for image in self.open if image.status == "queued"], []
        if sent := len(self.open) - len(queued):
            parts.append(msg("progress.some", count=sent, state=msg("progress.sent")))
        if queued:
            parts.append(msg("progress.some", count=len(queued), state=state_of(queued[0], self.now)))
        return parts


def _usual_seconds(request: Request, timings: Sequence[Timing]) -> float:
    """Return the median time of recent pictures of this model, size and quality, or else of the model or provider."""
    of_its_model = [each for each in timings if each.model == request.model]
    of_its_sort = [each for each in of_its_model if each.sort == pricing_key(request)]
    nearest = (of_its_sort or of_its_model or timings)[:_RECENT_TIMINGS]
    return statistics.median(each.seconds for each in nearest) if nearest else _DEFAULT_SECONDS
