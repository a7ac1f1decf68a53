"""Two ways to be an MCP host: the SDK's own client in this process, and a bare pipe to a process that can be killed."""

import base64
import itertools
import json
import subprocess
import threading
from concurrent.futures import Future
from contextlib import ExitStack, suppress

from anyio.from_thread import start_blocking_portal


class Result:
    """A tool's result, from its JSON on the wire."""

    def __init__(self, raw):
        self.raw, self.failed, self.text = raw, raw.get("isError", False), raw["content"][0]["text"]
        self.previews = [base64.b64decode(block["data"]) for block in raw["content"] if block["type"] == "image"]

    @property
    def data(self):
        assert self.text.startswith("{"), self.text
        return json.loads(self.text)

    @property
    def images(self):
        return self.data["images"]

    @property
    def statuses(self):
        return [image["status"] for image in self.images]

    @property
    def image(self):
        assert self.statuses == ["done"], self.text
        return self.images[0]

    @property
    def error(self):
        assert self.failed, self.text
        return self.images[0]["error"]

    @property
    def refusal(self):
        assert self.failed, self.text
        assert not self.text.startswith("{"), self.text
        return self.text


class _Tools:
    def call(self, tool, **arguments):
        return self.finish(self.begin(tool, **arguments))

    def generate(self, prompt="a paper lantern", **arguments):
        return self.call("generate_image", prompt=prompt, **arguments)

    def history(self, **arguments):
        return self.call("list_history", **arguments).images

    def record(self, image_id):
        return json.loads(self.read(f"agnes://history/{image_id}")["text"])


class SdkHost(_Tools):
    def __init__(self, server, **options):
        from mcp import Client

        self.progress, self.notices, self._stack = [], [], ExitStack()
        self.meta = None  # what the host adds to each call
        self.portal = self._stack.enter_context(start_blocking_portal())
        self.client = self.enter(Client(server, message_handler=self._note, cache=None, **options))

    def enter(self, manager):
        return self._stack.enter_context(self.portal.wrap_async_context_manager(manager))

    def ask(self, method, *arguments):
        return _wire(self.portal.call(getattr(self.client, method), *arguments))

    def read(self, uri):
        return self.ask("read_resource", uri)["contents"][0]

    def begin(self, tool, **arguments):
        async def note(progress, total, message):
            self.progress.append((progress, message))

        return self.portal.start_task_soon(
            lambda: self.client.call_tool(tool, arguments, progress_callback=note, meta=self.meta)
        )

    def finish(self, future):
        return Result(_wire(future.result(90)))

    async def _note(self, message):
        self.notices.append(_wire(message))

    def close(self):
        self._stack.close()


def _wire(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class HostGone(Exception):
    pass


def start_piped(command, **options):
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)


class PipeHost(_Tools):
    def __init__(self, command, roots=None, **options):
        """`roots` are sent as they are, which the SDK's client would not do."""
        self._roots = roots and {"roots": [{"uri": root} for root in roots]}
        self._numbers, self._waiting, self._lock, self._gone = itertools.count(), {}, threading.Lock(), False
        self.process = start_piped(command, **options)
        threading.Thread(target=self._listen, daemon=True).start()
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
        if roots:
            hello["capabilities"] = {"roots": {}}
        self.request("initialize", hello).result(60)
        self.tell({"method": "notifications/initialized"})
        self.tools = self.request("tools/list", {}).result(60)["tools"]

    def tell(self, message):
        with self._lock:
            try:
                self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
                self.process.stdin.flush()
            except (OSError, ValueError):
                raise HostGone from None

    def request(self, method, params):
        number = next(self._numbers)
        future = self._waiting[number] = Future()
        future.number = number
        self.tell({"id": number, "method": method, "params": params})
        if self._gone:
            raise HostGone
        return future

    def read(self, uri):
        return self.request("resources/read", {"uri": uri}).result(60)["contents"][0]

    def begin(self, tool, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def finish(self, future):
        return Result(future.result(100))

    def _listen(self):
        with self.process.stdout as lines:
            for line in filter(lambda line: line.endswith(b"\n"), lines):
                message = json.loads(line)
                if message.get("method") == "roots/list":
                    self.tell({"id": message["id"], "result": self._roots})
                elif future := self._waiting.pop(message.get("id"), None):
                    future.set_result(message.get("result") or message["error"])
        self._gone = True
        for future in list(self._waiting.values()):
            future.set_exception(HostGone())

    def close(self):
        """As a host that quits does it: with no warning."""
        self.process.kill()
        self.process.wait()
        with self._lock, suppress(OSError):
            self.process.stdin.close()
