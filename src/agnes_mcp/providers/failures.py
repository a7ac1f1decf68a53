"""What a reply without an image means: by the error's code and words first, by its status second."""

import email.utils
import math
import re
from typing import Literal

from agnes_mcp.domain import Connection, ErrorCode, HttpReply
from agnes_mcp.errors import Fault, Outcome
from agnes_mcp.providers import bodies
from agnes_mcp.providers.complaints import Complaint, complaint_in
from agnes_mcp.providers.kinds import TRAITS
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


def fault_in(reply: HttpReply, connection: Connection, prompt: str = "", *, now: float) -> Fault:
    name, said = connection.endpoint.name, complaint_in(reply.body)
    status = reply.status
    if status < 300 and (inner := re.search(r"\b[45]\d\d\b", said.codes)):
        status = int(inner[0])  # a relay that keeps the connection alive has already said 200
    words = redact(said.words or said.codes, connection.key)
    quote = f"HTTP {reply.status}: {words}" if words else f"HTTP {reply.status}"

    if status < 300 and said.task:
        task = redact(said.task, connection.key)[:100]
        cause = f"{name} answered with task {task} instead of an image, and tasks cannot be followed."
        advice = "Collect it in the provider's dashboard, and use a model that answers directly."
        return Fault("bad_reply", cause, advice, Outcome.ACCEPTED)
    sign = _sign(said, prompt, page=bodies.is_page(reply.body))
    if sign in (None, *_BUSY) and _upstream_gave_up(status, said.words, reply.seconds, busy=bool(sign)):
        cause = f"{name}'s gateway gave up waiting for the image ({quote})."
        return Fault("timeout", cause, "Try again, perhaps with a smaller size or lower quality.", Outcome.UNCLEAR)
    if sign := sign or _BY_STATUS.get(status):
        return _named(sign, quote, connection, _retry_after(reply, now))
    if status == 403:
        advice = "Check that the key may use this model, and that the provider serves your region or proxy."
        return Fault("auth", f"{name} denied access ({quote}).", advice, Outcome.REFUSED)
    if status < 300:
        return _without_image(reply, name, quote)
    if status < 400:
        target = redact(reply.headers.get("location", "another address"), connection.key)
        return Fault(
            "bad_request", f"{name} redirects to {target}.", "Set its base_url to the final address.", Outcome.REFUSED
        )
    if status in (404, 405, 501):
        return _no_route(reply, name, quote)
    return _by_status(status, reply, name, quote, _retry_after(reply, now))


def _sign(said: Complaint, prompt: str, *, page: bool) -> _Sign | None:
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


def _named(sign: _Sign, quote: str, connection: Connection, retry_after: float | None) -> Fault:
    name, traits = connection.endpoint.name, TRAITS[connection.endpoint.kind]
    if sign == "rate_limit" or sign == "queue_full":
        wait = traits.rate_limit_rest if retry_after is None and sign == "rate_limit" else retry_after
        return Fault("busy", f"{name} is too busy ({quote}).", "Try again later.", Outcome.BUSY, wait)
    key = f"the key from {connection.key_source}" if connection.key else "a request without a key"
    cause, advice = {
        "policy": ("refused the prompt or an image under its content policy", "Reword it; English often helps."),
        "quota": ("says that the account's quota or balance is used up", "Top it up, or wait until it renews."),
        "model_not_found": ("does not offer this model", "Name another model; `agnes-mcp doctor` lists them."),
        "auth": (f"rejected {key}", f"Replace it there, or run `agnes-mcp key set {name}`. {traits.key_advice}"),
    }[sign]
    return Fault(sign, f"{name} {cause} ({quote}).", advice.strip(), Outcome.REFUSED)


def _without_image(reply: HttpReply, name: str, quote: str) -> Fault:
    if bodies.is_page(reply.body):
        advice = "Check its base_url, which usually ends in /v1, and whether this network wants a login."
        # A dashboard comes back at once. A page that took a while may stand in for an image that was made.
        outcome = Outcome.REFUSED if reply.seconds < _QUICK_SECONDS else Outcome.UNCLEAR
        return Fault("bad_reply", f"{name} answered with a web page instead of an image ({quote}).", advice, outcome)
    cause = f"{name} answered without a usable image ({quote})."
    return Fault("bad_reply", cause, "Try again; if it repeats, try another model.", Outcome.UNCLEAR)


def _no_route(reply: HttpReply, name: str, quote: str) -> Fault:
    if "/images/edits" in reply.url:
        cause, advice = f"{name} has no edits route ({quote}).", "Use another provider for images with references."
    else:
        cause, advice = f"{name} has no such route ({quote}).", "Check its base_url, which usually ends in /v1."
    return Fault("bad_request", cause, advice, Outcome.REFUSED)


def _by_status(status: int, reply: HttpReply, name: str, quote: str, retry_after: float | None) -> Fault:
    if status in (408, 409, 425, 503) or (status in (500, 502) and reply.seconds < _QUICK_SECONDS):
        code: ErrorCode = "busy" if status in (409, 425, 503) else "timeout" if status == 408 else "network"
        return Fault(
            code, f"{name} could not take the request ({quote}).", "Try again later.", Outcome.PASSING, retry_after
        )
    if status >= 500:
        cause = f"{name} failed after {reply.seconds:.0f} s ({quote})."
        return Fault("network", cause, "Try again later.", Outcome.UNCLEAR)
    advice = "Use fewer or smaller reference images." if status == 413 else "Change what it objects to, then try again."
    return Fault("bad_request", f"{name} refused the request ({quote}).", advice, Outcome.REFUSED)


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
