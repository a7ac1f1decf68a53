"""The codes and words in a reply that holds no image, and the signs by which they are known."""

import html
import re
from collections.abc import Iterator
from typing import Any, Literal

from agnes_mcp.frozen import Frozen
from agnes_mcp.providers.bodies import documents, is_page
from agnes_mcp.providers.conversation import turn_in

Sign = Literal[
    "wrong_body",
    "wrong_route",
    "policy",
    "denied",
    "auth",
    "quota",
    "model_not_found",
    "passing",
    "invalid",
    "rate_limit",
    "queue_full",
]
# In order of precedence. The phrases are narrow on purpose: rate-limit messages mention billing and quotas in
# passing, and taking a timeout for "busy" would buy the image twice.
_SIGNS: tuple[tuple[Sign, str], ...] = (
    (
        "wrong_body",
        r"(unsupported|invalid).(media|content).?type(?!.{0,40}image/)|(only|must|expect|只|仅).{0,30}application/json"
        r"|(unknown|unrecognized) [\w ]{1,30}\W{1,9}(google|extra_body|store)\b"
        r"|invalid character '-' in numeric literal",  # Go's JSON parser, on meeting a multipart boundary
    ),
    (
        "wrong_route",
        r"not supported model for image generation|not (supported|available) (on|in|for) \W?(the )?/?v1/(images|chat)"
        r"|only supported (on|in) \W?/?v1/|not a chat model",
    ),
    (
        "policy",
        r"content.?policy|moderation.?blocked|content.?(filter|moderation)|safety.system|content management policy"
        r"|responsibleai|sensitive.?(words|content)|\bnsfw\b|prompt.blocked|data.?inspection.?failed|^1301\b"
        r"|(?-i:SAFETY|PROHIBITED_CONTENT|RECITATION|BLOCKLIST)|敏感|违规|内容审核|内容政策|安全策略",
    ),
    ("denied", r"<(!doctype )?html|(location|country|region).{0,30}not supported"),
    ("auth", r"invalid_auth"),  # sub2api rate-limits a bad key
    # Gemini words a minute's limit like a used-up quota.
    ("rate_limit", r"^(?!.*(PerDay|limit: 0\b|FreeTier)).*PerMinute"),
    (
        "quota",
        r"insufficient.(user.)?(quota|balance|credit|funds)|credit.balance|spend(ing)?.limit|usage limit|hard.limit"
        r"|exceeded (your current|today.s) quota|no credit|have any credits|out of credit|budget.(has been )?exceeded"
        r"|balance is (insufficient|not enough)|overdue|arrear|quota_?exceeded|setlimitexceeded|daily (quota|limit)"
        r"|quota.(is )?(not enough|exhausted)|(今日|每日|当日|使用)\w{0,4}已达上限"
        r"|额度不足|余额不足|[额限][度额]已用|额度失败|欠费",
    ),
    (
        "model_not_found",
        r"model.?not.?(found|open)|no available channel|deploymentnotfound|(invalid|unknown|unsupported) model"
        r"|model.{0,80}(been|is|was) (retired|shut ?down|discontinued|no longer available)|InvalidEndpointOrModel"
        r"|model (\S+ )?(does not exist|not found)|not a valid model|is not found for api version"
        r"|无可用渠道|模型不存在|模型.{0,60}已下线",
    ),
    (
        "auth",
        r"(invalid|incorrect).?(api.?key|token)|api.key.(not valid|invalid)|authentication.?error"
        r"|无效的令牌|令牌已过期|令牌无效",
    ),
    ("passing", r"rate_limit_check_failed|no healthy upstream|connection refused"),
    ("rate_limit", r"rate.?limit|too many requests|速率限制|请求过于频繁|请求数限制"),
    ("queue_full", r"queue.is.full|queue.full|overloaded|队列已满|负载已饱和"),
)
# new-api's own codes. It refunds on each, however late it comes and whatever its words.
_REFUNDED: dict[str, Sign] = {
    "invalid_request": "invalid",
    "model_price_error": "invalid",
    "convert_request_failed": "invalid",
    "get_channel_failed": "passing",
    "do_request_failed": "passing",
    "prompt_blocked": "policy",
    "sensitive_words_detected": "policy",
}
_CODE_FIELDS = ("code", "type", "status", "status_code", "quotaId")
_TEXT_FIELDS = (
    "message",
    "msg",
    "error",
    "errors",
    "detail",
    "details",
    "violations",
    "inner_error",
    "innererror",
    "title",
    "reason",
    "fail_reason",
    "block_reason",
    "param",
    "loc",
    "data",
    "output",
)


class Complaint(Frozen):
    codes: str = ""
    words: str = ""
    page: bool = False  # the words are a web page's title
    spoken: bool = False  # the words are the model's own, so the request was served

    def without(self, prompt: str) -> str:
        """Return the codes and words without the prompt, which an error may quote and which may be about anything."""
        words = self.words.replace(prompt, "") if len(prompt) >= 8 else self.words
        return f"{self.codes} {'' if self.page else words}"

    def sign(self, prompt: str) -> Sign | None:
        text = self.without(prompt)
        return next((sign for sign, pattern in _SIGNS if re.search(pattern, text, re.IGNORECASE | re.DOTALL)), None)

    def refunded(self, status: int) -> Sign | None:
        """Return the kind of failure if the relay is known not to charge for it, or else None."""
        codes = self.codes.split()
        if status == 502 and "upstream_error" in codes:  # sub2api records no usage
            return "passing"
        return next(filter(None, map(_REFUNDED.get, codes)), None)


def complaint_in(body: bytes) -> Complaint:
    if is_page(body):
        title = re.search(rb"<title>([^<]{1,200})", body[:20_000], re.IGNORECASE)
        return Complaint(words=html.unescape(title[1].decode(errors="replace")) if title else "", page=True)
    if not (parsed := list(documents(body))):
        return Complaint(words="" if body.lstrip()[:1] in b"{[" else body[:2000].decode(errors="replace"))
    error = next((found for found in reversed(parsed) if isinstance(found, dict) and found.get("error")), None)
    if not error and (turn := turn_in(parsed)):
        ending = "" if turn.ending.lower() == "stop" else turn.ending
        return Complaint(ending[:500], turn.text[:40_000], spoken=True)
    parts = list(_parts(error or parsed[-1], "message", depth=7))
    codes = " ".join(text for field, text in parts if field in _CODE_FIELDS)
    words = " ".join(dict.fromkeys(text for field, text in parts if field not in _CODE_FIELDS))
    return Complaint(codes[:1000], words[:40_000])


def _parts(value: Any, field: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) or (isinstance(value, int) and field in _CODE_FIELDS and abs(value) < 10**9):
        yield from [(field, str(value)[:40_000])] if value else ()
    elif isinstance(value, list) and depth:
        for item in value[:5]:
            yield from _parts(item, field, depth - 1)
    elif isinstance(value, dict) and depth:
        if value.get("respect_moderation") is False:  # xAI withholds the picture, and says no more
            yield "code", "content_moderation"
        for name in (*_CODE_FIELDS, *_TEXT_FIELDS):
            yield from _parts(value.get(name), name, depth - 1)
