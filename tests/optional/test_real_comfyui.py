"""Through the real ComfyUI, on the processor and with no weights. docs/development.md says how to run it."""

import json
import os
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from tests.conftest import REAL_ENVIRONMENT
from tests.support import comfyui, pictures
from tests.support.comfyui import node
from tests.support.pictures import opened
from tests.support.serving import free_port
from tests.support.user import eventually, has_only_loopback

FOLDER, PYTHON = map(REAL_ENVIRONMENT.get, ("COMFYUI_FOLDER", "COMFYUI_PYTHON"))
pytestmark = [
    pytest.mark.skipif(not (FOLDER and PYTHON), reason="needs COMFYUI_FOLDER and COMFYUI_PYTHON"),
    pytest.mark.skipif(not has_only_loopback(), reason="is only run in a network namespace with nothing but loopback"),
    pytest.mark.timeout(300),
]
# It stands for a sampler: it takes as long as a file is there, and fails if it is told to.
GATE = """
import os, time, torch
class Gate:
    RETURN_TYPES, FUNCTION = ("IMAGE",), "run"
    INPUT_TYPES = classmethod(lambda cls: {"required": {"image": ("IMAGE",), "file": ("STRING",), "seed": ("INT",)}})
    def run(self, image, file, seed):
        while os.path.exists(file):
            time.sleep(0.05)
        if seed == 13:
            raise torch.OutOfMemoryError("Allocation on device")
        return (image,)
NODE_CLASS_MAPPINGS = {"Gate": Gate}
"""


def plain(gate):
    """Its blue is the length of the prompt."""
    return {
        "1": node("PrimitiveString", "prompt", value="words"),
        "2": node("StringLength", string=("1", 0)),
        "3": node("EmptyImage", width=256, height=256, batch_size=1, color=("2", 0)),
        "4": node("Gate", image=("3", 0), file=str(gate), seed=0),
        "5": node("SaveImage", images=("4", 0), filename_prefix="test"),
    }


INVERTING = {
    "1": node("LoadImage", image="example.png"),
    "2": node("ImageInvert", image=("1", 0)),
    "3": node("SaveImage", images=("2", 0), filename_prefix="test"),
}


class Real:
    def __init__(self, user):
        self._user, self._base, self.gate = user, user.outside / "comfy", user.outside / "closed"
        self.url = f"http://127.0.0.1:{free_port()}"
        user.write(self._base / "custom_nodes/gate.py", GATE)
        (self._base / "input").mkdir()
        self.start()

    def start(self):
        options = ["--cpu", "--listen", "127.0.0.1", "--port", self.url.rpartition(":")[2], "--disable-api-nodes"]
        arguments = [os.path.join(FOLDER, "main.py"), *options, "--base-directory", self._base]  # noqa: PTH118
        self.process = self._user.spawn(
            *arguments, command=PYTHON, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        eventually(lambda: self.ask("/queue"), 120)

    def ask(self, path, body=None):
        with suppress(OSError), urllib.request.urlopen(self.url + path, body and json.dumps(body).encode()) as reply:
            return json.loads(reply.read() or "{}")
        return None

    def waiting(self):
        return [job[1] for job in self.ask("/queue")["queue_pending"]]


@pytest.fixture
def comfy(user):
    real = Real(user)
    comfyui.set_up(user, real.url, "wait_seconds = 20", plain=plain(real.gate), inverting=INVERTING)
    return real


def test_it_is_set_up_generates_edits_and_tells_its_errors(user, comfy, host, cli):
    comfy.ask("/prompt", {"prompt": plain(comfy.gate)})
    eventually(lambda: comfy.ask("/history"))
    assert cli("comfyui", "taken").exit_code == 0
    for _ in range(2):  # the second is the same graph, but for its mark
        made = opened(host.generate("x" * 200, model="taken", size="300x200", seed=1).image["path"])
        assert (made.size, made.getpixel((9, 9))) == ((300, 200), (0, 0, 200))

    user.write("photo.jpg", pictures.phone_photo())
    edited = opened(host.generate(provider="comfy", images=["photo.jpg"]).image["path"])
    assert pictures.near(edited.getpixel((290, 5)), [255 - level for level in pictures.SKY])
    assert list((user.outside / "comfy/input").rglob("*.*")) == []

    weights = comfyui.drawing()
    comfyui.set_up(user, comfy.url, weights=weights, lacking=weights | {"decode": node("Lacking", a=("sampler", 0))})
    assert "base_1.0.safetensors' not in" in host.generate(model="weights").error["message"]
    assert "Lacking does not exist" in host.generate(model="lacking").error["message"]
    assert "Allocation on device" in host.generate(model="plain", seed=13).error["message"]


def test_it_cancels_resumes_and_notices_a_restart(user, comfy, host):
    comfyui.set_up(user, comfy.url, "wait_seconds = 0\ntimeout_seconds = 5")
    comfy.gate.touch()
    _, theirs = (comfy.ask("/prompt", {"prompt": plain(comfy.gate)})["prompt_id"] for _ in range(2))

    def queued(out):
        [image] = host.generate(model="plain", out=out).images
        eventually(lambda: "ahead" in host.record(image["id"]).get("progress", ""))
        return image["id"]

    def ended(image_id):
        return eventually(
            lambda: (record := host.record(image_id))["status"] not in ("queued", "running") and record, 120
        )

    host.call("cancel_images", ids=[cancelled := queued("cancelled.png")])
    assert ended(cancelled)["status"] == "cancelled"
    assert comfy.waiting() == [theirs]

    resumed = queued("resumed.png")
    for runner in user.runners():
        runner.kill()
    comfy.gate.unlink()
    eventually(lambda: host.call("get_images", ids=[resumed]).statuses == ["done"])
    assert len(comfy.ask("/history")) == 3

    comfy.gate.touch()
    comfy.ask("/prompt", {"prompt": plain(comfy.gate)})
    lost = queued("lost.png")
    comfy.process.kill()
    comfy.gate.unlink()
    comfy.start()
    assert "restarted" in ended(lost)["error"]["message"]
    host.call("redo_images", ids=[lost])
    assert ended(lost)["relative_path"] == "lost.png"
