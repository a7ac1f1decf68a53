"""`python -m agnes_mcp.runner ID CONFIG_DIR DATA_DIR`, started by a server.

Orders arrive on standard input, one JSON object a line. Standard output carries `ready` once, then a job's id
whenever its status changes, `idle` whenever no work is left, and `leaving` if it is told to terminate. The end of the
input means that the server is gone.
"""

import asyncio
import os
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path

import anyio
from pydantic import TypeAdapter

from agnes_mcp.config.home import Home
from agnes_mcp.domain import Order
from agnes_mcp.files import atomic
from agnes_mcp.files.locks import locked
from agnes_mcp.runner.clock import Clock
from agnes_mcp.runner.dispatcher import Dispatcher
from agnes_mcp.runner.ledger import Ledger
from agnes_mcp.store.database import Database


def _say(word: str) -> None:
    with suppress(OSError):  # nobody listens once the server is gone
        os.write(sys.stdout.fileno(), f"{word}\n".encode())


async def _take_orders(dispatcher: Dispatcher) -> None:
    orders = TypeAdapter(Order)
    # Abandoned on a crash, so that the process exits and its released lock tells the servers.
    while line := await anyio.to_thread.run_sync(sys.stdin.buffer.readline, abandon_on_cancel=True):
        if line.endswith(b"\n"):  # a server that was killed may leave half a line
            dispatcher.accept(orders.validate_json(line))
    dispatcher.server_gone()


async def _work(runner: str, home: Home) -> None:
    with closing(Database(home.database)) as database:
        dispatcher = Dispatcher(Ledger(runner, home, database, Clock(), _say))
        if sys.platform != "win32":  # OpenCode, on quitting, signals every descendant of the server
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, dispatcher.wind_down)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_take_orders, dispatcher)
            _say("ready")
            await dispatcher.run()


def main() -> None:
    runner, config, data = sys.argv[1:]
    home = Home(Path(config), Path(data))
    with locked(home.runner_lock(runner)):
        anyio.run(_work, runner, home)
    atomic.discard(home.runner_lock(runner))


if __name__ == "__main__":
    main()
