"""Small loopback servers for tests that need a peer of their own."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(answer):
    """Gives the origin of a server that calls `answer(request, body)`, which yields status, headers, then chunks."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            parts = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(next(parts))
            for name, value in next(parts).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError, httpx2.HTTPError):  # an event stream ends when either side is stopped
                for chunk in parts:
                    self.wfile.write(chunk)

        do_GET = do_DELETE = do_POST  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def adding_token(url, token):
    """For clients that cannot send one. Host and Origin pass through unchanged."""

    def forward(request, body):
        headers = {**request.headers, "Authorization": f"Bearer {token}"}
        with httpx2.stream(request.command, url, headers=headers, content=body, trust_env=False, timeout=60) as reply:
            yield reply.status_code
            yield {name: value for name, value in reply.headers.items() if name in ("content-type", "mcp-session-id")}
            yield from reply.iter_bytes()

    return serving(forward)
