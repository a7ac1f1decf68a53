"""The two wire formats in which a picture is a model's turn in a conversation: chat completions, and Gemini's own."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, urlsplit, urlunsplit

from agnes_mcp import sizes
from agnes_mcp.domain import Connection, HttpRequest
from agnes_mcp.providers.wire_format import Order, WireFormat, given, post

_VERSION = re.compile(r"(/v1(alpha|beta)?(/openai)?)?$")


def _chat(order: Order, *, for_new_api: bool = True) -> HttpRequest:
    request = order.request
    ratio, tier = sizes.ratio_and_tier(request.model_size)
    content = [{"type": "text", "text": request.prompt}]
    pictures = [{"type": "image_url", "image_url": {"url": image}} for image in order.images]
    shape = given(aspect_ratio=ratio, image_size=tier)
    body = given(
        model=request.model,
        modalities=["image", "text"],
        messages=[{"role": "user", "content": [*content, *pictures]}],
        seed=request.seed,
        # OpenRouter and CLIProxyAPI read the first, and new-api only the second.
        image_config=shape,
        extra_body=given(google=given(image_config=shape)) if for_new_api else None,
    )
    return post(order.connection, "/chat/completions", body)


def _gemini(order: Order, *, unstored: bool = False) -> HttpRequest:
    request = order.request
    ratio, tier = sizes.ratio_and_tier(request.model_size)
    pictures = [
        {"inlineData": {"mimeType": image.media_type, "data": replace(image, bare=True)}} for image in order.images
    ]
    background = "TRANSPARENT" if request.background == "transparent" else None
    body: dict[str, Any] = {
        "contents": [{"role": "user", "parts": [{"text": request.prompt}, *pictures]}],
        "generationConfig": given(
            responseModalities=["TEXT", "IMAGE"],
            imageConfig=given(aspectRatio=ratio, imageSize=tier, background=background),
            seed=request.seed,
        ),
    }
    if unstored and "store" not in order.connection.endpoint.extra:
        body["store"] = False
    # A model's name is the caller's text, and must not lead to another path.
    model = quote(request.model.removeprefix("models/"), safe="")
    return post(at_geminis_base(order.connection), f"/models/{model}:generateContent", body)


def at_geminis_base(connection: Connection) -> Connection:
    """Return the connection with /v1beta in place of /v1, since that is where relays serve Gemini's routes."""
    parts = urlsplit(connection.endpoint.base_url)
    base_url = urlunsplit(parts._replace(path=_VERSION.sub("/v1beta", parts.path, count=1)))
    return replace(connection, endpoint=replace(connection.endpoint, base_url=base_url))


CHAT = WireFormat(route="chat", build=_chat, carries={"seed"}, by_ratio=True)
# LiteLLM passes `extra_body` on to Google, which refuses it.
PLAIN_CHAT = replace(CHAT, build=functools.partial(_chat, for_new_api=False), variant="plain")
GEMINI = WireFormat(route="gemini", build=_gemini, carries={"background", "seed"}, by_ratio=True)
# Google keeps a paid project's requests for 55 days unless it is told not to.
UNSTORED_GEMINI = replace(GEMINI, build=functools.partial(_gemini, unstored=True), variant="unstored")


_DATA_URI = re.compile(r"(?<=\()data:image/[^)]+|data:image/[\w.+-]+;base64,[\w+/=-]+", re.ASCII)
_URL = r"(?:[^\s()<>]|\([^\s()]*\))+"
_MARKDOWN_IMAGE = re.compile(rf"!\[[^][]{{0,2000}}]\(\s*<?({_URL})")
_LINK = re.compile(r"https?://[^\s()<>\[\]\"'`，。）]*[^\s()<>\[\]\"'`，。）.,;:!?*]")
_PICTURE_FILE = re.compile(r"\.(png|jpe?g|webp|gif|avif)(\?|$)", re.IGNORECASE)
_DECLINING = re.compile(
    r"sorry|can.?t|cannot|unable|polic(y|ies)|guideline|fail|抱歉|无法|不能|政策|失败", re.IGNORECASE
)
_LONGEST_PROSE = 100_000


@dataclass
class Turn:
    """What the model answered, with a stream's pieces joined."""

    attached: list[str] = field(default_factory=list)  # pictures apart from the text: base64, data URIs or links
    sketches: list[str] = field(default_factory=list)  # those that Gemini marks as its thoughts
    pieces: list[str] = field(default_factory=list)
    ending: str = ""  # why it stopped, in the provider's word

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def pictures(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each place where a picture may be, the likeliest first. Later places usually repeat earlier ones."""
        yield "the message's images", self.attached
        text = self.text
        yield "the message's text", _DATA_URI.findall(text)
        prose = text[:_LONGEST_PROSE]
        yield "the message's text", _MARKDOWN_IMAGE.findall(prose)
        links = _LINK.findall(prose)
        yield "the message's text", [link for link in links if _PICTURE_FILE.search(link)]
        # The link in a refusal leads to the rules.
        yield "the message's text", [] if _DECLINING.search(_LINK.sub("", prose)) else links[:1]
        yield "the message's text", [] if links or len(text) < 64 or " " in prose else [text]
        # It may mark its only picture so. But a sketch is no answer to a request that it then refused.
        yield "the model's thoughts", self.sketches if self.ending.lower() in ("", "stop") else []


def turn_in(documents: Iterable[Any]) -> Turn | None:
    """Return the model's turn in a chat or Gemini reply, or None for a reply of any other shape."""
    turn, spoke = Turn(), False
    for document in (each for found in documents for each in _dicts(found)):
        for choice in _dicts(document.get("choices")):
            spoke, turn.ending = True, _word(choice, "native_finish_reason", "finish_reason") or turn.ending
            for message in _dicts(choice.get("message") or choice.get("delta")):
                _add_parts(turn, message.get("content"), message.get("refusal"))
                images = message.get("images")
                _add_parts(turn, [{"image_url": each} if isinstance(each, str) else each for each in _list(images)])
        for candidate in _dicts(document.get("candidates")):
            spoke, turn.ending = True, _word(candidate, "finishReason") or turn.ending
            _add_parts(turn, *(content.get("parts") for content in _dicts(candidate.get("content"))))
            _add_parts(turn, candidate.get("finishMessage"))
        for feedback in _dicts(document.get("promptFeedback")):
            if reason := _word(feedback, "blockReason"):
                spoke, turn.ending = True, f"prompt blocked: {reason}"
    return turn if spoke else None


def _add_parts(turn: Turn, *contents: Any) -> None:
    for part in (part for content in contents for part in _list(content)):
        if isinstance(part, str):
            turn.pieces.append(part)
        elif isinstance(part, dict) and part.get("thought"):
            turn.sketches += _picture_in(part)
        elif isinstance(part, dict):
            turn.pieces.append(_word(part, "text"))
            turn.attached += _picture_in(part)


def _picture_in(part: dict[str, Any]) -> list[str]:
    holder = next(filter(None, map(part.get, ("image_url", "inlineData", "inline_data", "fileData"))), part)
    found = _word(holder, "url", "data", "b64_json", "fileUri") if isinstance(holder, dict) else holder
    return [found] if found and isinstance(found, str) else []


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [each for each in _list(value) if isinstance(each, dict)]


def _word(holder: dict[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := holder.get(name), str) and value), "")
