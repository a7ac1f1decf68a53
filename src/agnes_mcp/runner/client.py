"""The server's side of a runner: starting the process, and the two pipes to it."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from agnes_mcp.config.home import Home
from agnes_mcp.domain import Connection
from agnes_mcp.errors import Refusal, reason
from agnes_mcp.files.disk import make_private_folder
from agnes_mcp.messages import Message
from agnes_mcp.runner.launching import Launch
from agnes_mcp.store.rows import codec_of

IDLE_SECONDS = 180
_TROUBLE = "trouble "


class Runner:
    """A running child process."""

    def __init__(self, home: Home, launch: Launch) -> None:
        self.id, self.process = launch.id, launch.process
        self.idle_timer: threading.Timer | None = None
        assert self.process.stdin
        assert self.process.stdout
        self.orders, self.words = self.process.stdin, self.process.stdout
        # The runner holds its lock once it says "ready". Until then, work in its name would look abandoned.
        if self.words.readline().strip() != b"ready":
            self.process.communicate()
            raise Refusal("job.no_runner", log=home.log)

    def send(self, connections: Sequence[Connection]) -> None:
        self.stop_idle_timer()
        with suppress(OSError):  # if it has just died, recovery settles its work
            self.orders.write(
                codec_of(dict[str, Connection]).dump_json({each.stamp: each for each in connections}) + b"\n"
            )
            self.orders.flush()

    def stop_idle_timer(self) -> None:
        timer, self.idle_timer = self.idle_timer, None
        if timer:
            timer.cancel()


class RunnerClient:
    def __init__(
        self,
        home: Home,
        on_change: Callable[[str], None],
        on_trouble: Callable[[Message], None],
        on_exit: Callable[[], None],
    ) -> None:
        self._home, self._on_change, self._on_trouble, self._on_exit = home, on_change, on_trouble, on_exit
        self._lock = threading.RLock()
        self._runner: Runner | None = None
        self.launched_early: Launch | None = None
        self.closed = False

    @property
    def id(self) -> str | None:
        """Return the id of the current runner, which reports its changes to this server, or None."""
        return runner.id if (runner := self._runner) else None

    @contextmanager
    def live_runner(self, connections: Sequence[Connection]) -> Iterator[str]:
        """Yield the id of a live runner to assign work to. Afterwards, wake it and send it these connections."""
        with self._lock:
            if self.closed:
                raise Refusal("job.closing")
            if not self._runner or self._runner.process.poll() is not None:
                self._runner = Runner(self._home, self._launch([connection.key for connection in connections]))
                threading.Thread(target=self._listen, args=(self._runner,), daemon=True).start()
            try:
                yield self._runner.id
            finally:  # after a refusal too, since that is what makes an unused runner say that it is idle
                self._runner.send(connections)

    def _launch(self, keys: Collection[str | None]) -> Launch:
        early, self.launched_early = self.launched_early, None
        if early and not early.knows_any_of(keys):
            return early
        if early:
            early.abandon()
        make_private_folder(self._home.data)
        try:
            return Launch(self._home, keys)
        except OSError as error:
            raise Refusal("job.runner_error", reason=reason(error), data=self._home.data) from None

    def close(self) -> None:
        self.closed = True
        if self.launched_early:
            self.launched_early.abandon()
        with self._lock:
            if self._runner:
                self._dismiss(self._runner)

    def _listen(self, runner: Runner) -> None:
        with runner.words:
            for line in runner.words:
                runner.stop_idle_timer()
                if (word := line.decode().strip()) == "idle":
                    runner.idle_timer = timer = threading.Timer(IDLE_SECONDS, self._retire, [runner])
                    timer.daemon = True
                    timer.start()
                elif word == "leaving":
                    self._dismiss(runner)
                elif word.startswith(_TROUBLE):
                    self._on_trouble(codec_of(Message).validate_json(word.removeprefix(_TROUBLE)))
                else:
                    self._on_change(word)
        runner.process.wait()
        self._dismiss(runner)
        if not self.closed:
            self._on_exit()

    def _retire(self, runner: Runner) -> None:
        """Dismiss a runner whose idle timer has run out. Only the server can know that no order is on its way."""
        with self._lock:
            if runner.idle_timer is threading.current_thread():  # or it got an order while this waited for the lock
                self._dismiss(runner)

    def _dismiss(self, runner: Runner) -> None:
        """Close the runner's input, so that it finishes its work and exits."""
        with self._lock, suppress(OSError):
            self._runner = None if self._runner is runner else self._runner
            runner.stop_idle_timer()
            runner.orders.close()


def trouble_line(trouble: Message) -> str:
    """Return the line by which a runner tells its server why it cannot write."""
    return _TROUBLE + codec_of(Message).dump_json(trouble).decode()
