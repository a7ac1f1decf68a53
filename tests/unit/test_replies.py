import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agnes_mcp.domain import Connection, Endpoint, HttpReply, Request
from agnes_mcp.errors import Outcome
from agnes_mcp.providers import fault_in, images_in
from tests.support import pictures

KEY = "relay.Hh52kLq9Tz4Rb6w"
PNG = pictures.encoded(pictures.noise(16, 16))
TEXT = base64.b64encode(PNG).decode()
URL = "https://relay.example/v1/images/generations"


def connection(kind="openai"):
    return Connection(endpoint=Endpoint(name="relay", kind=kind), key=KEY, key_source="RELAY_KEY", timeout=9, retries=0)


def reply(body, status=200, **more):
    data = json.dumps(body).encode() if not isinstance(body, str | bytes) else body
    return HttpReply(status=status, body=data.encode() if isinstance(data, str) else data, **{"url": URL} | more)


def error(message, code=None, kind="error"):
    return {"error": {"message": message, "type": kind, "code": code}}


def event(document):
    return f"event: image\r\ndata: {json.dumps(document)}\r\n\r\n"


def chat(content, finish_reason="stop", **more):
    return {"choices": [{"message": {"role": "assistant", "content": content, **more}, "finish_reason": finish_reason}]}


def stream(text, size):
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    return "".join(event({"choices": [{"delta": {"content": piece}}]}) for piece in pieces) + "data: [DONE]\n\n"


def gemini(*parts):
    return {"candidates": [{"content": {"parts": list(parts)}, "finishReason": "STOP"}]}


def gemini_quota(name):
    details = [{"violations": [{"quotaId": name}]}, {"retryDelay": "33s"}]
    return {"error": {"code": 429, "message": "You exceeded your current quota.", "details": details}}


URI = f"data:image/png;base64,{TEXT}"
SKETCH = base64.b64encode(pictures.png(4, 4)).decode()
INLINE = {
    "chat's images": chat("", images=[{"type": "image_url", "image_url": {"url": URI}}]),
    "Markdown": chat(f"Here it is.\n\n![image]({URI})\nEnjoy"),
    "Markdown with wrapped lines": chat(f"![](data:image/png;base64,{base64.encodebytes(PNG).decode()})"),
    "a data URI in prose": chat(f"Done: {URI}\nEnjoy"),
    "chat's bare base64": chat(TEXT),
    "a part of the content": chat([{"type": "text", "text": "Here"}, {"type": "image_url", "image_url": {"url": URI}}]),
    "three times over": chat(f"![a]({URI}) ![b]({URI}) https://cdn.example/a.png", images=[{"image_url": URI}]),
    "a chat stream": stream(f"Here: ![image]({URI})", 7),
    "Gemini's part, after a thought": gemini(
        {"inlineData": {"data": SKETCH}, "thought": True}, {"text": "Here"}, {"inlineData": {"data": TEXT}}
    ),
    "Gemini's part in snake case": gemini({"inline_data": {"mime_type": "image/png", "data": TEXT}}),
    "Markdown in Gemini's text": gemini({"text": f"![image]({URI})"}),
    "a list of Gemini's chunks": [gemini({"text": "Here"}), gemini({"inlineData": {"data": TEXT}})],
    "the raw body": PNG,
    "b64_json": {"data": [{"b64_json": TEXT, "url": None}]},
    "a data URI": {"data": [{"b64_json": f"data:image/jpeg;base64,{TEXT}"}]},
    "a doubled prefix": {"data": [{"b64_json": f"data:image/png;base64,data:image/png;base64,{TEXT}"}]},
    "base64 in url": {"data": [{"url": TEXT, "b64_json": ""}]},
    "wrapped lines": {"data": [{"b64_json": base64.encodebytes(PNG).decode()}]},
    "raw line breaks": '{"data": [{"b64_json": "' + base64.encodebytes(PNG).decode() + '"}]}',
    "URL-safe, unpadded": {"data": [{"b64_json": base64.urlsafe_b64encode(PNG).decode().rstrip("=")}]},
    "alone": {"data": {"b64_json": TEXT}},
    "under images": {"images": [TEXT]},
    "nested": {"code": 0, "data": {"images": [{"image_url": {"url": f"data:image/png;base64,{TEXT}"}}]}},
    "a byte order mark": "\ufeff" + json.dumps({"data": [{"b64_json": TEXT}]}),
    "after keep-alive bytes": "\n \n" + json.dumps({"data": [{"b64_json": TEXT}]}),
    "after a keep-alive line": ": PING\n\n" + json.dumps({"data": [{"b64_json": TEXT}]}, indent=1),
    "after a PHP warning": "<br />\n<b>Warning</b>: x<br />\n" + json.dumps({"data": [{"b64_json": TEXT}]}),
    "after another object": '{"status": "working"}\n{"status": "working"}' + json.dumps({"data": [{"b64_json": TEXT}]}),
    "a list in the field": {"data": {"b64_json": [TEXT]}},
    "bare base64": TEXT + "\n",
    "an event after a draft": ": ping\n\n"
    + event({"type": "image_generation.partial_image", "b64_json": base64.b64encode(pictures.png(4, 4)).decode()})
    + event({"type": "image_generation.completed", "b64_json": TEXT})
    + "data: [DONE]\n\n",
}


@pytest.mark.parametrize("shape", INLINE)
def test_the_image_is_found_wherever_a_relay_puts_it(shape):
    assert [found.data for found in images_in(reply(INLINE[shape]), connection())] == [PNG]


@pytest.mark.parametrize(
    ("entry", "link"),
    [
        ({"url": "https://cdn.example/a.png?x=1", "b64_json": ""}, "https://cdn.example/a.png?x=1"),
        ({"b64_json": "https://cdn.example/a.png"}, "https://cdn.example/a.png"),
        ({"url": ["https://cdn.example/a.png"]}, "https://cdn.example/a.png"),
        ({"url": "![image](https://cdn.example/a.png)"}, "https://cdn.example/a.png"),
        ({"url": "/etc/hostname"}, "https://relay.example/etc/hostname"),
        ({"url": "file:///etc/hostname"}, None),
        ({"url": "C:\\images\\a.png"}, None),
        ({"b64_json": TEXT[:20] + "!!" + TEXT[20:]}, None),
    ],
)
def test_a_link_is_always_a_web_address(entry, link):
    found = images_in(reply({"data": [entry]}), connection())
    assert [(image.data, image.receipt.link) for image in found] == ([(None, link)] if link else [])


@pytest.mark.parametrize(
    ("text", "link"),
    [
        (
            "![a cat](https://cdn.example/a_(1))\n\n[Download](https://cdn.example/get/a.png)",
            "https://cdn.example/a_(1)",
        ),
        ('![](</files/a> "title")', "https://relay.example/files/a"),
        ("[点击下载](https://cdn.example/a?sign=x%3D)", "https://cdn.example/a?sign=x%3D"),
        ("See https://relay.example/terms. It is at https://cdn.example/a.png.", "https://cdn.example/a.png"),
        ("图片已生成：https://cdn.example/abc。", "https://cdn.example/abc"),
        ("https://cdn.example/abc", "https://cdn.example/abc"),
        ("I'm sorry, I can't draw that. See https://relay.example/rules", None),
    ],
)
def test_the_link_in_a_chat_message(text, link):
    assert [image.receipt.link for image in images_in(reply(chat(text)), connection())] == [link] * bool(link)


def test_words_in_place_of_a_picture_are_quoted():
    assert "Which cat do you mean?" in str(
        fault_in(reply(stream("Which cat do you mean?", 3)), connection(), now=0).cause
    )


def test_an_error_that_quotes_the_reference_is_not_a_result():
    assert images_in(reply({**error("bad image"), "images": [TEXT]}, 400), connection()) == []


def test_a_dashboards_own_data_is_not_a_result():
    assert images_in(reply('<html><script>\n{"url": "/logo.png"}\n</script></html>'), connection()) == []


def test_a_refusal_names_the_field_at_fault():
    body = {"error": {"message": "Invalid value", "param": "quality"}}
    assert "Invalid value quality" in str(fault_in(reply(body, 400), connection(), now=0).cause)


def test_an_image_counts_whatever_the_status_says():
    assert images_in(reply({"data": [{"b64_json": TEXT}]}, 500), connection())[0].data == PNG


REFUSED, BUSY, PASSING, UNCLEAR, DECLINED, _, ACCEPTED = Outcome


@pytest.mark.parametrize(
    ("status", "body", "code", "outcome"),
    [
        (400, error("rejected", "content_policy_violation"), "policy", REFUSED),
        (400, error("rejected", "moderation_blocked"), "policy", REFUSED),
        (400, error("filtered", "contentFilter"), "policy", REFUSED),
        (500, error("提示词包含敏感内容"), "policy", DECLINED),
        (500, error("every output was flagged as NSFW content"), "policy", DECLINED),
        (200, {"data": [{"url": "", "respect_moderation": False}]}, "policy", DECLINED),
        (400, error("blocked", "prompt_blocked"), "policy", REFUSED),
        (500, error("no", "sensitive_words_detected", "new_api_error"), "policy", REFUSED),
        (400, error("no", "OutputImageSensitiveContentDetected"), "policy", REFUSED),
        (400, {"code": "DataInspectionFailed", "message": "no"}, "policy", REFUSED),
        (400, error("no", "1301"), "policy", REFUSED),
        (400, {"error": "Generated image rejected by content moderation."}, "policy", REFUSED),
        (451, "", "policy", REFUSED),
        (200, {"promptFeedback": {"blockReason": "OTHER"}}, "policy", DECLINED),
        (200, {"candidates": [{"finishReason": "IMAGE_PROHIBITED_CONTENT"}]}, "policy", DECLINED),
        (200, {"candidates": [{"finishReason": "IMAGE_RECITATION"}]}, "policy", DECLINED),
        (200, {"candidates": [{"finishReason": "NO_IMAGE"}]}, "bad_reply", UNCLEAR),
        (200, chat("", finish_reason="content_filter"), "policy", DECLINED),
        (200, chat("Which cat do you mean?"), "bad_reply", DECLINED),
        (200, chat("A rate limit sign, 429 pixels wide? Your API key is invalid."), "bad_reply", DECLINED),
        (429, error("api key 5小时限额已用完", None, "rate_limit_exceeded"), "quota", REFUSED),
        (429, error("Too many invalid attempts", "INVALID_AUTH_RATE_LIMITED"), "auth", REFUSED),
        (429, error("Your account is in arrears", "1113"), "quota", REFUSED),
        (403, error("<!DOCTYPE html><title>Just a moment</title>", "insufficient_quota"), "auth", REFUSED),
        (400, error("API key not valid. Please pass a valid API key.", 400), "auth", REFUSED),
        (400, error("User location is not supported for the API use.", 400), "auth", REFUSED),
        (404, error("models/x is not found for API version v1beta", 404), "model_not_found", REFUSED),
        (404, error("Your account has not activated it", "ModelNotOpen"), "model_not_found", REFUSED),
        (429, gemini_quota("GenerateRequestsPerMinutePerProjectPerModel"), "busy", BUSY),
        (429, gemini_quota("GenerateRequestsPerDayPerProjectPerModel"), "quota", REFUSED),
        (429, gemini_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier"), "quota", REFUSED),
        (500, error("size must be one of 1024x1024", "invalid_request"), "bad_request", REFUSED),
        (500, error("no price is set", "model_price_error"), "bad_request", REFUSED),
        (500, error("not implemented", "convert_request_failed"), "bad_request", REFUSED),
        (500, error("nothing came", "empty_response"), "bad_reply", UNCLEAR),
        (500, error("rate_limit_check_failed"), "network", PASSING),
        (521, "<html><title>Web server is down</title></html>", "network", PASSING),
        (525, "", "network", PASSING),
        (529, "", "busy", BUSY),
        (522, "", "timeout", UNCLEAR),
        (502, "<html><title>502 Bad Gateway</title></html>", "network", UNCLEAR),
        (401, error("Invalid token", ""), "auth", REFUSED),
        (200, error("无效的令牌"), "auth", REFUSED),
        (403, error("no", "insufficient_user_quota"), "quota", REFUSED),
        (402, "", "quota", REFUSED),
        (429, error("API usage limit reached. Please try again after 2027-01-01 08:00"), "quota", REFUSED),
        (429, error("no", None, "insufficient_quota"), "quota", REFUSED),
        (429, error("no", "credit_balance_exhausted"), "quota", REFUSED),
        (429, error("no", "project_spend_limit_exceeded"), "quota", REFUSED),
        (429, error("Rate limit reached. Check your plan and billing details."), "busy", BUSY),
        (429, error("已达到速率限制", "429"), "busy", BUSY),
        (429, "<html><title>Slow down</title></html>", "busy", BUSY),
        (503, error("image queue is full"), "busy", BUSY),
        (200, {"error": "队列已满"}, "busy", BUSY),
        (503, error("No available channel for model x"), "model_not_found", REFUSED),
        (503, error("无可用渠道"), "model_not_found", REFUSED),
        (404, error("no", "model_not_found"), "model_not_found", REFUSED),
        (422, {"detail": [{"msg": "field required"}]}, "bad_request", REFUSED),
        (404, "not found", "bad_request", REFUSED),
        (307, "", "bad_request", REFUSED),
        (408, "", "timeout", PASSING),
        (409, "", "busy", PASSING),
        (425, "", "busy", PASSING),
        (503, "", "busy", PASSING),
        (500, error("oops"), "network", UNCLEAR),
        (500, error("upstream request timed out"), "timeout", UNCLEAR),
        (408, error("litellm.Timeout: Connection timed out"), "timeout", UNCLEAR),
        (500, error("litellm.APIConnectionError: Connection error."), "timeout", UNCLEAR),
        (408, error("Request timeout"), "timeout", PASSING),
        (408, error("stream disconnected before completion"), "timeout", UNCLEAR),
        (503, error("disconnect/reset before headers. reset reason: connection termination"), "timeout", UNCLEAR),
        (504, error("Upstream timed out. It may be rate limited"), "timeout", UNCLEAR),
        (403, error("account balance is insufficient"), "quota", REFUSED),
        (403, "<html><title>Just a moment...</title></html>", "auth", REFUSED),
        (429, error("今日调用次数已达上限，请明天再试"), "quota", REFUSED),
        (200, {"id": "t1", "status": "failed", "message": "content policy violation"}, "policy", DECLINED),
        (200, {"data": [{"error": {"code": "contentFilter"}}]}, "policy", DECLINED),
        (504, error("gateway"), "timeout", UNCLEAR),
        (524, {"title": "A timeout occurred", "retryable": True}, "timeout", UNCLEAR),
        (200, "", "bad_reply", UNCLEAR),
        (200, {"data": [{"url": "", "b64_json": ""}], "task_id": "t1"}, "bad_reply", UNCLEAR),
        (200, "<!doctype html><title>New API</title>", "bad_reply", REFUSED),
    ],
)
def test_a_failure_is_known_by_its_words_before_its_status(status, body, code, outcome):
    fault = fault_in(reply(body, status), connection(), now=0)
    assert fault.code == code
    assert fault.outcome == outcome
    assert str(fault.advice)


@pytest.mark.parametrize(
    ("status", "words"),
    [(500, "oops"), (502, "oops"), (503, "oops"), (400, "upstream timeout"), (429, "负载已饱和: deadline exceeded")],
)
def test_a_late_error_may_have_been_billed(status, words):
    assert fault_in(reply(error(words), status, seconds=40), connection(), now=0).outcome is UNCLEAR


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (500, error("upstream error: do request failed: unexpected EOF", "do_request_failed")),
        (500, error("retry timed out", "get_channel_failed")),
        (502, error("Upstream request failed", None, "upstream_error")),
    ],
)
def test_a_failure_that_the_relay_refunds_cost_nothing_however_late(status, body):
    assert fault_in(reply(body, status, seconds=200), connection(), now=0).outcome is PASSING


@pytest.mark.parametrize(
    ("status", "body", "wrong"),
    [
        (500, error("not supported model for image generation, only imagen", "convert_request_failed"), "route"),
        (400, error("Model x is not supported on /v1/images/generations or /v1/images/edits"), "route"),
        (404, error("Invalid URL (POST /v1/images/edits)"), "route"),
        (501, "", "route"),
        (415, error("只接受 application/json"), "body"),
        (400, error("invalid character '-' in numeric literal"), "body"),
        (404, error("no", "model_not_found"), None),
        (400, error("Unsupported content type: use image/png"), None),
        (400, error("Transparent background is not supported for this model."), None),
        (500, error("oops"), None),
        (504, error("timed out; only application/json is expected"), None),
        (200, chat("This is not a chat model."), None),
    ],
)
def test_only_a_refusal_of_the_route_or_the_body_leads_to_another_way(status, body, wrong):
    assert fault_in(reply(body, status), connection(), now=0).wrong == wrong


def test_gemini_says_in_its_body_how_long_to_wait():
    assert fault_in(reply(gemini_quota("RequestsPerMinute"), 429), connection(), now=0).retry_after == 33


def test_a_quoted_prompt_cannot_pass_for_the_errors_own_words():
    prompt = "a sign that says the queue is full"
    assert (
        fault_in(
            reply(error(f"gave up on: {prompt}"), 504),
            connection(),
            Request(provider="", model="", prompt=prompt),
            now=0,
        ).outcome
        is UNCLEAR
    )


@pytest.mark.parametrize(
    ("kind", "headers", "seconds"),
    [
        ("openai", {"retry-after": "7"}, 7),
        ("openai", {"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ("openai", {"retry-after": "Thu, 01 Jan 1970 00:00:30 GMT"}, 30),
        ("openai", {"retry-after": "nan"}, None),
        ("agnes", {}, 60),
    ],
)
def test_how_long_a_429_asks_us_to_wait(kind, headers, seconds):
    assert fault_in(reply("", 429, headers=headers), connection(kind), now=0).retry_after == seconds


_names = st.sampled_from(
    "data images url b64_json error message code detail task_id status id usage revised_prompt type choices delta "
    "content candidates parts inlineData text finish_reason promptFeedback blockReason image_url".split()
)
_leaves = st.one_of(
    st.none(),
    st.integers(),
    st.floats(),
    st.text(),
    st.sampled_from([KEY, TEXT, f"bad key {KEY}", f"https://cdn.example/{KEY}", "data:", "http://[", "\ud800"]),
)
documents = st.recursive(
    _leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_names | st.just(KEY), inner, max_size=4)
)


@given(documents.map(json.dumps) | documents.map(event) | st.binary(), st.sampled_from([200, 302, 400, 429, 500]))
def test_no_reply_crashes_the_reader_or_gets_the_key_through(body, status):
    found, fault = images_in(reply(body, status), connection()), fault_in(reply(body, status), connection(), now=0)
    kept = f"{[image.receipt for image in found]} {fault.cause} {fault.advice}"
    assert KEY not in kept
    assert str(fault.cause).isprintable()


def test_absurd_nesting_is_only_a_bad_reply():
    assert fault_in(reply("[" * 100_000), connection(), now=0).code == "bad_reply"
