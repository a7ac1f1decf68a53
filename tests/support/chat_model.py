"""A scripted chat model, for real hosts. DSH 0.1.0, DSH 0.2 and Codex each speak another wire format."""

import json
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.serving import serving


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str  # one of ours, or with a slash before it one of the host's own
    arguments: str

    @property
    def full_name(self):
        return self.name[1:] if self.name.startswith("/") else f"mcp__agnes__{self.name}"


class ChatModel:
    """Each step takes the next of `script`: a tool's name and arguments, or a function from the messages to those."""

    def __init__(self):
        self.script, self.reply, self.origin = deque(), "Here it is.", ""
        self.heard = []  # at each step, all that it was sent but its tools

    def __call__(self, request, body):
        events = _FORMATS.get(request.path.rpartition("/")[2])
        if not events:  # DSH 0.2 first tries to upload its pictures
            yield from (404, {})
            return
        answer = self._answer(json.loads(body))
        yield from (200, {"Content-Type": "text/event-stream"})
        for event in events(answer):
            name = f"event: {event['type']}\n" if "type" in event else ""
            yield f"{name}data: {json.dumps(event)}\n\n".encode()
        if events is _chat_completions:
            yield b"data: [DONE]\n\n"

    def _answer(self, asked):
        if not asked.pop("tools", None):
            return "A picture"  # the host wants a title for the chat
        self.heard.append(json.dumps(asked, ensure_ascii=False))
        if not self.script:
            return self.reply
        step = self.script.popleft()
        name, arguments = step(self.heard[-1]) if callable(step) else step
        return ToolCall(f"call{len(self.heard)}", name, json.dumps(arguments))


@contextmanager
def scripted_model():
    with serving(model := ChatModel()) as model.origin:
        yield model


def _chat_completions(answer):
    if isinstance(answer, ToolCall):
        function = {"name": answer.full_name, "arguments": answer.arguments}
        delta = {"tool_calls": [{"index": 0, "id": answer.id, "type": "function", "function": function}]}
    else:
        delta = {"role": "assistant", "content": answer}
    yield {"choices": [{"index": 0, "delta": delta}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}]}


def _messages(answer):
    if isinstance(answer, ToolCall):
        block = {"type": "tool_use", "id": answer.id, "name": answer.full_name, "input": {}}
        delta, ending = {"type": "input_json_delta", "partial_json": answer.arguments}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, ending = {"type": "text_delta", "text": answer}, "end_turn"
    yield {"type": "message_start", "message": {"id": "reply", "role": "assistant", "usage": {"input_tokens": 9}}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": {"output_tokens": 9}}
    yield {"type": "message_stop"}


def _responses(answer):
    if isinstance(answer, ToolCall):
        item = {"type": "function_call", "call_id": answer.id, "arguments": answer.arguments}
        item |= {"namespace": "mcp__agnes", "name": answer.name}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "reply"}}


_FORMATS = {"completions": _chat_completions, "messages": _messages, "responses": _responses}
