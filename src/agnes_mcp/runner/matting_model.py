"""Getting the matting model, which the optional extra `cutout` runs."""

import functools
import importlib
import importlib.util
import re
import shlex
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from agnes_mcp.config import settings
from agnes_mcp.config.home import Home
from agnes_mcp.errors import NetworkError, Refusal
from agnes_mcp.messages import Message, msg

_MODULES = ("onnxruntime", "huggingface_hub")
# Apache-2.0. The checksum is what keeps a mirror from serving something else.
MODEL = {
    "repository": "onnx-community/ormbg-ONNX",
    "revision": "034e2d884afbab897e10e78fc5bb566b29533fd6",
    "path": "onnx/model_quantized.onnx",
    "sha256": "ffbcae62a7b675d616e64cb392ee028786c4cf74f83596590fba13733ef00171",
}


def getter(home: Home, tell: Callable[[Message], None]) -> Callable[[], Path]:
    """Nothing is looked for or downloaded until it is called."""
    return functools.cache(lambda: _fetch(settings.load(home).values.proxy, tell))


def is_installed() -> bool:
    importlib.invalidate_caches()  # it may have been installed since the last call
    return all(map(importlib.util.find_spec, _MODULES))


def _fetch(proxy: str | None, tell: Callable[[Message], None]) -> Path:
    if not is_installed():
        raise Refusal("outputs.no_extra", command=install_command())

    from agnes_mcp.net import hub

    @functools.lru_cache(maxsize=1)  # so that each megabyte is told once
    def tell_of(done: int, total: int) -> None:
        tell(msg("outputs.downloading", done=done, total=total))

    def progress(done: float, total: float) -> None:
        tell_of(round(done / 1e6), round(total / 1e6))

    try:
        return hub.fetch(hub.Published(**MODEL), proxy, progress)
    except NetworkError as error:
        raise Refusal("outputs.no_model", problem=error.message) from None


def install_command() -> str:
    """It names the extra's packages and not ours, whose name in a public index may be somebody else's."""
    needs = (re.fullmatch(r"(.*); extra == .cutout.", line) for line in metadata.requires("agnes-image-mcp") or ())
    packages = " ".join(f'"{found[1]}"' for found in needs if found)
    python = shlex.quote(sys.executable)
    if sys.platform == "win32":
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {packages}"
    return f"uv pip install --python {python} {packages}"
