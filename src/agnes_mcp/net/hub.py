"""Fetching a model's file from Hugging Face, or the mirror that HF_ENDPOINT names, into that client's usual cache."""

import functools
import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import constants
from tqdm import tqdm

from agnes_mcp.errors import NetworkError, reason
from agnes_mcp.frozen import Frozen
from agnes_mcp.net import addresses
from agnes_mcp.net.client import trusted


class Published(Frozen):
    repository: str
    revision: str
    path: str
    sha256: str


@functools.lru_cache(maxsize=1)
def _digest(path: Path, _modified: int) -> str:
    """Return a file's SHA-256, cached until the file changes, since every photo of a folder asks for the model."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fetch(file: Published, proxy: str | None, on_progress: Callable[[float, float], None]) -> Path:
    """Return the file's path, downloading it unless it is cached. `on_progress` gets the bytes so far and in all."""

    class Told(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())
            on_progress(self.n, self.total or 0)

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            on_progress(self.n, self.total or 0)

    def download(**options: Any) -> Path:
        # With no token: the file is public, and a mirror should not see the user's.
        found = huggingface_hub.hf_hub_download(
            file.repository, file.path, revision=file.revision, token=False, **options
        )
        return Path(found)

    def is_sound(path: Path) -> bool:
        return _digest(path, path.stat().st_mtime_ns) == file.sha256

    constants.HF_HUB_DISABLE_XET = True  # that transport heeds neither a mirror nor our proxy
    constants.HF_HUB_DISABLE_TELEMETRY = True  # or it would call the hub even for a file that is cached
    cached = None
    with suppress(OSError):
        if is_sound(cached := download(local_files_only=True)):
            return cached
    origin = addresses.origin(constants.ENDPOINT)
    if constants.HF_HUB_OFFLINE:  # which only the library's own client heeds
        raise NetworkError("net.unreachable", route=origin, reason="HF_HUB_OFFLINE")
    via = addresses.proxy_for(constants.ENDPOINT, proxy)
    huggingface_hub.set_client_factory(
        lambda: httpx2.Client(trust_env=False, proxy=via, verify=trusted(), follow_redirects=True)
    )
    try:
        path = download(tqdm_class=Told, force_download=bool(cached))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise NetworkError("net.unreachable", route=origin, reason=reason(error.__cause__ or error)) from None
    if not is_sound(path):
        raise NetworkError("net.other_file", origin=origin)
    return path
