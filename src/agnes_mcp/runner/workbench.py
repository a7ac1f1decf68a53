"""The runner's threads for work on whole pictures, which would hold up the replies that are arriving."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import anyio

T = TypeVar("T")
_PICTURES_AT_ONCE = 2  # a decoded 4K picture takes 64 MB


class Workbench:
    """It has threads of its own, because the allocator keeps for each thread the most that the thread has ever used."""

    def __init__(self) -> None:
        self.places = anyio.Semaphore(_PICTURES_AT_ONCE)
        self._intake, self._threads = ThreadPoolExecutor(1), ThreadPoolExecutor(_PICTURES_AT_ONCE)

    async def take_in(self, work: Callable[[], T]) -> T:
        """For reading a reply and saving its bytes, which must not wait behind a slow cut-out."""
        return await asyncio.wrap_future(self._intake.submit(work))

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._threads.submit(work))


class Place:
    """One picture's place at the bench. It is kept from step to step, so that pictures do not pile up half done."""

    def __init__(self, bench: Workbench) -> None:
        self._bench, self._taken = bench, False

    @property
    def is_free(self) -> bool:
        return self._bench.places.value > 0

    async def run(self, work: Callable[[], T]) -> T:
        if not self._taken:
            await self._bench.places.acquire()
            self._taken = True
        return await self._bench.run(work)

    def leave(self) -> None:
        if self._taken:
            self._taken = False
            self._bench.places.release()
