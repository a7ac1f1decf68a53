"""The real DeepSeek Harness, set up by `install dsh`, with a scripted model on loopback."""

import base64
import json
import re
import threading
from collections import deque
from contextlib import contextmanager

from tests.support.serving import serving
from tests.support.user import eventually

VISION = "- id: llm-deepseek\n  config:\n    models: [{id: deepseek-v4-flash, inputModalities: [text, image]}]\n"
_PASTE = """async (box, uri) => {
  const clipboardData = new DataTransfer();
  const bytes = await (await fetch(uri)).blob();
  clipboardData.items.add(new File([bytes], "pasted.png", {type: "image/png"}));
  box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
}"""


class Model:
    """Each step takes the next of `script`: a tool's name and arguments, or a function from the messages to those."""

    def __init__(self):
        self.script, self.heard, self.reply = deque(), [], "Here it is."

    def __call__(self, request, body):
        asked = json.loads(body) if request.path.endswith("/chat/completions") else {}
        delta, ending = {"role": "assistant", "content": self.reply if "tools" in asked else "A picture"}, "stop"
        if "tools" in asked:  # without them, DSH only wants a title for the chat
            self.heard.append(json.dumps(asked["messages"], ensure_ascii=False))
            if self.script:
                step = self.script.popleft()
                name, arguments = step(self.heard[-1]) if callable(step) else step
                function = {"name": f"mcp__agnes__{name}", "arguments": json.dumps(arguments)}
                call = {"index": 0, "id": f"call{len(self.heard)}", "type": "function", "function": function}
                delta, ending = {"tool_calls": [call]}, "tool_calls"
        yield 200
        yield {"Content-Type": "text/event-stream"}
        for choice in ({"index": 0, "delta": delta}, {"index": 0, "delta": {}, "finish_reason": ending}):
            yield f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
        yield b"data: [DONE]\n\n"


@contextmanager
def scripted_model(user):
    # DSH hides keys from its servers, so this one must be found in DSH's own credential file.
    key = user.env.pop("AGNES_API_KEY")
    user.write(user.home / ".dsh/.credentials.yaml", f"AGNES_API_KEY: {key}\n").chmod(0o600)
    with serving(model := Model()) as origin:
        addresses = ("DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL", "DSH_TELEMETRY_OTLP_URL")
        user.env.update(dict.fromkeys(addresses, origin), DSH_TELEMETRY_DISABLED="1", DEEPSEEK_API_KEY="dummy")
        yield model


class WebApp:
    """Started in the home folder, as people do, with the project chosen on its page."""

    def __init__(self, user, command, page, model):
        self.user, self.page, self.model = user, page, model
        self.site = user.write(user.home / "site/index.html", "").parent
        self.process = user.spawn("web", "--no-open", "--port", "0", command=command, cwd=user.home)
        self.url = next(found[0] for line in self.process.stdout if (found := re.search(r"http://[\d.:]+", line)))
        threading.Thread(target=self.process.stdout.read, daemon=True).start()
        page.goto(self.url)
        self.press("Continue|继续")
        self.press("Choose workspace|选择工作区")
        self.choose_folder("site")

    def press(self, name):
        self.page.get_by_role("button", name=re.compile(f"^({name})$")).first.click()

    def choose_folder(self, name):
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_role("button", name=name, exact=True).click()
        self.page.wait_for_load_state("networkidle")
        self.page.wait_for_timeout(1000)  # DSH shows no sign that it has taken the choice
        self.press("Open|打开")
        dialog.wait_for(state="hidden")
        self.page.locator("textarea:not([readonly])").wait_for()
        self.page.wait_for_timeout(1000)

    def send(self, text, paste=None):
        box = self.page.locator("textarea").last
        box.click()
        if paste:
            box.evaluate(_PASTE, f"data:image/png;base64,{base64.b64encode(paste).decode()}")
        box.press_sequentially(text, delay=20)
        self.page.wait_for_timeout(500)
        box.press("Enter")

    def turn(self, *script, text="draw", paste=None):
        """Returns all that the model had been told by the end of it."""
        steps = len(self.model.heard) + len(script) + 1
        self.model.script.extend(script)
        self.send(text, paste)
        eventually(lambda: len(self.model.heard) >= steps, 60)
        return self.model.heard[-1]

    @property
    def frames(self):
        return self.page.locator("iframe.agnes-frame")

    @property
    def card(self):
        """The latest one."""
        return self.frames.last.content_frame

    def open_settings(self):
        self.press("Settings|设置")
        self.press("Agnes Image|Agnes 生图")
        return self.page.get_by_role("dialog").frame_locator("iframe")
