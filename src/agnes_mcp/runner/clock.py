"""Time, as something that a test can replace."""

import time

import anyio


class Clock:
    def now(self) -> float:
        """Wall time, because other processes compare it with theirs."""
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)
