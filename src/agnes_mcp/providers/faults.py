"""What a reply without an image means: by the error's code and words first, by its status second."""

import email.utils
import html
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from agnes_mcp.domain import Connection, ErrorCode, HttpReply
from agnes_mcp.errors import Fault, Outcome
from agnes_mcp.messages import msg
from agnes_mcp.providers import replies
from agnes_mcp.redaction import redact

_QUICK_SECONDS = 5  # no image is made this fast, so a server error within it cost nothing
_Sign = Literal["policy", "quota", "model_not_found", "auth", "rate_limit", "queue_full"]
# In order of precedence. The phrases are narrow on purpose: rate-limit messages mention billing and quotas in
# passing, and taking a timeout for "busy" would buy the image twice.
_SIGNS: dict[_Sign, str] = {
    "policy": r"content.?policy|moderation.?blocked|content.?filter|safety.system|content management policy"
    r"|responsibleai|sensitive.(words|content)|敏感|违规|内容审核|内容政策|安全策略",
    "quota": r"insufficient.(user.)?(quota|balance|credit|funds)|credit.balance|spend.limit|usage limit|hard.limit"
    r"|exceeded your current quota|no credit|out of credit|budget.(has been )?exceeded"
    r"|balance is (insufficient|not enough)|overdue|quota_exceeded|daily (quota|limit)"
    r"|quota.(is )?(not enough|exhausted)|(今日|每日|当日|使用)\w{0,4}已达上限"
    r"|额度不足|余额不足|额度已用|额度失败|欠费",
    "model_not_found": r"model.?not.?found|no available channel|deploymentnotfound|(invalid|unknown|unsupported) model"
    r"|model \S+ (does not exist|not found)|无可用渠道|模型不存在",
    "auth": r"(invalid|incorrect).(api.?key|token)|authentication.?error|无效的令牌|令牌已过期|令牌无效",
    "rate_limit": r"rate.?limit|too many requests|速率限制|请求过于频繁|请求数限制",
    "queue_full": r"queue.is.full|queue.full|队列已满|负载已饱和",
}
_BUSY = ("rate_limit", "queue_full")
_BY_STATUS: dict[int, _Sign] = {401: "auth", 402: "quota", 429: "rate_limit"}
_TIMED_OUT = re.compile(r"timed? ?out|deadline exceeded|超时|(error|status).?code\W{1,3}(504|52\d)", re.IGNORECASE)
_CUT = re.compile(
    r"(server|stream) disconnected|connection (reset|closed|termination)|(peer|stream) closed|\beof\b"
    r"|apiconnectionerror",  # LiteLLM's word for a cut, among other things
    re.IGNORECASE,
)
_CODE_FIELDS = ("code", "type", "status", "status_code")
_TEXT_FIELDS = (
    "message",
    "msg",
    "error",
    "errors",
    "detail",
    "inner_error",
    "innererror",
    "title",
    "reason",
    "fail_reason",
    "param",
    "loc",
    "data",
)


def fault_in(
    reply: HttpReply, connection: Connection, prompt: str = "", *, now: float, rate_limit_pause: float | None
) -> Fault:
    name, said = connection.endpoint.name, complaint_in(reply.body)
    status = reply.status
    if status < 300 and (inner := re.search(r"\b[45]\d\d\b", said.codes)):
        status = int(inner[0])  # a relay that keeps the connection alive has already said 200
    words = redact(said.words or said.codes, connection.key)
    quote = f"HTTP {reply.status}: {words}" if words else f"HTTP {reply.status}"

    sign = _sign(said, prompt, page=replies.is_page(reply.body))
    if sign in (None, *_BUSY) and _upstream_gave_up(status, said.words, reply.seconds, busy=bool(sign)):
        cause = msg("provider.gateway", name=name, quote=quote)
        return Fault("timeout", cause, msg("advice.smaller"), Outcome.UNCLEAR)
    if sign := sign or _BY_STATUS.get(status):
        retry_after = _retry_after(reply, now)
        wait = rate_limit_pause if retry_after is None and sign == "rate_limit" else retry_after
        return _named(sign, quote, connection, wait)
    if status == 403:
        advice = msg("advice.access")
        return Fault("auth", msg("provider.denied", name=name, quote=quote), advice, Outcome.REFUSED)
    if status < 300:
        return _without_image(reply, name, quote)
    if status < 400:
        target = redact(reply.headers.get("location", "?"), connection.key)
        return Fault(
            "bad_request",
            msg("provider.redirect", name=name, target=target),
            msg("advice.final_address"),
            Outcome.REFUSED,
        )
    if status in (404, 405, 501):
        return _no_route(reply, name, quote)
    return _by_status(status, reply, name, quote, _retry_after(reply, now))


def _sign(said: "Complaint", prompt: str, *, page: bool) -> _Sign | None:
    # An error may quote the prompt, and a prompt may be about anything.
    words = "" if page else said.words.replace(prompt, "") if len(prompt) >= 8 else said.words
    text = f"{said.codes} {words}"
    return next((sign for sign, pattern in _SIGNS.items() if re.search(pattern, text, re.IGNORECASE)), None)


def _upstream_gave_up(status: int, words: str, seconds: float, *, busy: bool) -> bool:
    """A relay reports its own upstream's timeout or cut with any status, and that upstream may have billed."""
    if not busy and (status == 504 or 520 <= status <= 529):
        return True
    if status == 408 and "litellm" not in words:  # by itself, this status is about our request being slow
        return bool(_CUT.search(words))
    plausible = status >= 500 or seconds >= _QUICK_SECONDS or "litellm" in words
    return plausible and bool(_CUT.search(words) or _TIMED_OUT.search(words))


def _named(sign: _Sign, quote: str, connection: Connection, wait: float | None) -> Fault:
    name, source = connection.endpoint.name, connection.key and connection.key_source
    match sign:
        case "rate_limit" | "queue_full":
            return Fault("busy", msg("provider.busy", name=name, quote=quote), msg("advice.later"), Outcome.BUSY, wait)
        case "policy":
            cause = msg("provider.policy", name=name, quote=quote)
            advice = msg("advice.reword")
        case "quota":
            cause = msg("provider.quota", name=name, quote=quote)
            advice = msg("advice.top_up")
        case "model_not_found":
            cause = msg("provider.no_model", name=name, quote=quote)
            advice = msg("advice.other_model")
        case "auth":
            key = msg("provider.key_from", source=source) if source else msg("provider.without_key")
            cause = msg("provider.auth", name=name, what=key, quote=quote)
            advice = msg("advice.replace_key", name=name)
    return Fault(sign, cause, advice, Outcome.REFUSED)


def _without_image(reply: HttpReply, name: str, quote: str) -> Fault:
    if replies.is_page(reply.body):
        advice = msg("advice.login")
        # A dashboard comes back at once. A page that took a while may stand in for an image that was made.
        outcome = Outcome.REFUSED if reply.seconds < _QUICK_SECONDS else Outcome.UNCLEAR
        return Fault("bad_reply", msg("provider.page", name=name, quote=quote), advice, outcome)
    cause = msg("provider.no_image", name=name, quote=quote)
    return Fault("bad_reply", cause, msg("advice.or_other_model"), Outcome.UNCLEAR)


def _no_route(reply: HttpReply, name: str, quote: str) -> Fault:
    if "/images/edits" in reply.url:
        cause, advice = msg("provider.no_edits", name=name, quote=quote), msg("advice.other_provider")
    else:
        cause, advice = msg("provider.no_route", name=name, quote=quote), msg("advice.v1")
    return Fault("bad_request", cause, advice, Outcome.REFUSED)


def _by_status(status: int, reply: HttpReply, name: str, quote: str, retry_after: float | None) -> Fault:
    if status in (408, 409, 425, 503) or (status in (500, 502) and reply.seconds < _QUICK_SECONDS):
        code: ErrorCode = "busy" if status in (409, 425, 503) else "timeout" if status == 408 else "network"
        return Fault(
            code, msg("provider.passing", name=name, quote=quote), msg("advice.later"), Outcome.PASSING, retry_after
        )
    if status >= 500:
        cause = msg("provider.failed", name=name, seconds=f"{reply.seconds:.0f}", quote=quote)
        return Fault("network", cause, msg("advice.later"), Outcome.UNCLEAR)
    advice = msg("advice.fewer") if status == 413 else msg("advice.change")
    return Fault("bad_request", msg("provider.refused", name=name, quote=quote), advice, Outcome.REFUSED)


def _retry_after(reply: HttpReply, now: float) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = reply.headers.get(header, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            try:
                seconds = email.utils.parsedate_to_datetime(value).timestamp() - now
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return max(0, seconds)
    return None


@dataclass(frozen=True)
class Complaint:
    """The error that a reply spells out, if it does."""

    codes: str = ""
    words: str = ""


def complaint_in(body: bytes) -> Complaint:
    if replies.is_page(body):
        title = re.search(rb"<title>([^<]{1,200})", body[:20_000], re.IGNORECASE)
        return Complaint(words=html.unescape(title[1].decode(errors="replace")) if title else "")
    documents = list(replies.documents(body))
    if not documents:
        return Complaint(words="" if body.lstrip()[:1] in b"{[" else body[:2000].decode(errors="replace"))
    last = next(
        (found for found in reversed(documents) if isinstance(found, dict) and found.get("error")), documents[-1]
    )
    parts = list(_parts(last, "message", depth=5))
    codes = " ".join(text for field, text in parts if field in _CODE_FIELDS)
    words = " ".join(dict.fromkeys(text for field, text in parts if field not in _CODE_FIELDS))
    return Complaint(codes[:500], words[:40_000])


def _parts(value: Any, field: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) or (isinstance(value, int) and field in _CODE_FIELDS and abs(value) < 10**9):
        yield from [(field, str(value)[:40_000])] if value else ()
    elif isinstance(value, list) and depth:
        for item in value[:5]:
            yield from _parts(item, field, depth - 1)
    elif isinstance(value, dict) and depth:
        for name in (*_CODE_FIELDS, *_TEXT_FIELDS):
            yield from _parts(value.get(name), name, depth - 1)
