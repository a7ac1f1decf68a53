"""How far a call's images are, and how long the rest should take."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from agnes_mcp.domain import MAX_IN_FLIGHT, Generation, Image
from agnes_mcp.messages import Message, msg
from agnes_mcp.service.library.lookup import is_batch_id
from agnes_mcp.service.library.states import span, state_of
from agnes_mcp.store import Filter, Tables

_USUAL_SECONDS = 50
_SECONDS_TO_BUILD = 1


@dataclass(frozen=True)
class Progress:
    images: Sequence[Image]
    batch: str | None  # if they are all of one
    now: float
    usual_seconds: float = _USUAL_SECONDS

    @classmethod
    def of(cls, tables: Tables, ids: Sequence[str], images: Sequence[Image]) -> Self:
        """The forecast goes by what the latest images of the same sort took."""
        sorts = {_sort_of(image.purchase) for image in images if image.purchase and image.purchase.is_open}
        recent = tables.generations.page(Filter(status="done"), limit=8).generations if sorts else []
        times = [each.attempts[-1].seconds or 0 for each in recent if each.attempts and _sort_of(each) in sorts]
        batches = {ids[0].lower()} if len(ids) == 1 and is_batch_id(ids[0]) else {image.batch for image in images}
        batch = batches.pop() if len(batches) == 1 else None
        return cls(images, batch, time.time(), statistics.median(times or [_USUAL_SECONDS]))

    @property
    def open(self) -> list[Image]:
        return [image for image in self.images if image.is_open]

    @property
    def eta_seconds(self) -> int:
        return math.ceil(max(1, *(self._seconds_left(position, image) for position, image in enumerate(self.open))))

    def _seconds_left(self, position: int, image: Image) -> float:
        generation = image.purchase
        if not generation or not generation.is_open:
            return (position + 1) * _SECONDS_TO_BUILD
        if generation.status == "running":
            return self.usual_seconds - max(0, self.now - generation.attempts[-1].started)
        behind_others = position // MAX_IN_FLIGHT * self.usual_seconds
        held_back = generation.wait.until - self.now if generation.wait else 0
        return max(behind_others, held_back) + self.usual_seconds

    @property
    def message(self) -> Message:
        """One line for a call that has unfinished images."""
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


def _sort_of(generation: Generation) -> tuple[str, str | None]:
    return generation.request.provider, generation.request.model_size.size
