"""What a reply without an image means, above all for the bill: by its code and words first, by its status second."""

import email.utils
import math
import re

from agnes_mcp.domain import Connection, ErrorCode, HttpReply, Request
from agnes_mcp.errors import Fault, Outcome
from agnes_mcp.messages import Message, msg, sentences
from agnes_mcp.providers.complaints import Sign, complaint_in
from agnes_mcp.providers.services import service_of
from agnes_mcp.redaction import redact

_QUICK_SECONDS = 5  # no image is made this fast
_BUSY = ("rate_limit", "queue_full")
_BY_STATUS: dict[int, Sign] = {
    401: "auth",
    402: "quota",
    403: "denied",
    404: "wrong_route",
    405: "wrong_route",
    415: "wrong_body",
    429: "rate_limit",
    451: "policy",
    501: "wrong_route",
    529: "queue_full",
}
_NEVER_REACHED = (521, 523, 525, 526, 530)  # Cloudflare could not open a connection to the relay
_TIMED_OUT = re.compile(r"timed? ?out|deadline exceeded|超时|(error|status).?code\W{1,3}(504|52[024])", re.IGNORECASE)
_CUT = re.compile(
    r"(server|stream) disconnected|connection (reset|closed|termination)|(peer|stream) closed|\beof\b"
    r"|apiconnectionerror",  # LiteLLM's word for a cut, among other things
    re.IGNORECASE,
)
_ABOUT_SIZE = re.compile(
    r"(?<![a-z])(sizes?|resolution|aspect.?ratio|pixels|width|height)(?![a-z])|尺寸|分辨率|宽高", re.IGNORECASE
)
_NO_IMAGE_FIELD = re.compile(
    r"image\[]|(missing|required|缺少).{0,40}\bimage\b|\bimage\b.{0,40}(missing|required|不能为空)", re.IGNORECASE
)
_ABOUT_A_FILE = re.compile(r"file|mask|payload|body|\d ?[km]b\b|bytes|input image|reference|参考图|文件", re.IGNORECASE)


def fault_in(reply: HttpReply, connection: Connection, request: Request | None = None, *, now: float) -> Fault:
    reading = _Reading(reply, connection, request, now)
    fault = reading.fault()
    fault.quote = reading.quote
    return fault


class _Reading:
    def __init__(self, reply: HttpReply, connection: Connection, request: Request | None, now: float) -> None:
        self.reply, self.connection, self.request = reply, connection, request
        self.name = connection.endpoint.name
        self.retry_after = _retry_after(reply, now)
        self.said = said = complaint_in(reply.body)
        self.status = reply.status
        if reply.status < 300 and not said.spoken and (inner := re.search(r"\b[45]\d\d\b", said.codes)):
            self.status = int(inner[0])  # a relay that keeps the connection alive has already said 200
        words = ": ".join(filter(None, (said.codes, said.words))) if said.spoken else said.words or said.codes
        self.quote = ": ".join(filter(None, (f"HTTP {reply.status}", redact(words, *connection.secrets))))

    def fault(self) -> Fault:
        said, status = self.said, self.status
        sign, refunded = said.sign(self.request.prompt if self.request else ""), said.refunded(status)
        if said.spoken and status < 300:
            # A model may talk of keys and limits, but it has been run.
            return self._policy(Outcome.DECLINED) if sign == "policy" else self._only_words()
        if sign == "denied" and status >= 500:  # a gateway's error page, passed on
            sign = None
        if sign == "policy" or refunded == "policy":
            # A server error or a 200 may come after the picture was made and found wanting.
            return self._policy(Outcome.REFUSED if refunded or 400 <= status < 500 else Outcome.DECLINED)
        if refunded:
            return self._by_sign(sign or (_BY_STATUS.get(status) if status < 500 else None) or refunded)
        may_hide_a_timeout = sign in (None, "passing", "wrong_body", "wrong_route", *_BUSY)
        if may_hide_a_timeout and self._upstream_gave_up(busy=sign in _BUSY):
            cause = msg("provider.gateway", name=self.name, quote=self.quote)
            return Fault("timeout", cause, msg("advice.smaller"), Outcome.UNCLEAR)
        if sign := sign or _BY_STATUS.get(status):
            return self._by_sign(sign)
        return self._by_status()

    def _upstream_gave_up(self, *, busy: bool) -> bool:
        """Return whether a relay's upstream timed out or was cut off, and may have billed. Any status can say so."""
        status, words = self.status, self.said.words
        if status in (*_NEVER_REACHED, 529):
            return False
        if not busy and (status == 504 or 520 <= status <= 528):
            return True
        if status == 408 and "litellm" not in words:  # by itself, this status is about our request being slow
            return bool(_CUT.search(words))
        plausible = status >= 500 or self.reply.seconds >= _QUICK_SECONDS or "litellm" in words
        return plausible and bool(_CUT.search(words) or _TIMED_OUT.search(words))

    def _by_sign(self, sign: Sign) -> Fault:
        name, quote, service = self.name, self.quote, service_of(self.connection.endpoint)
        match sign:
            case "rate_limit" | "queue_full":
                unsaid = self.retry_after is None and sign == "rate_limit"
                wait = service.rate_limit_pause if unsaid else self.retry_after
                return Fault(
                    "busy", msg("provider.busy", name=name, quote=quote), msg("advice.later"), Outcome.BUSY, wait
                )
            case "passing":
                return self._passing("network")
            case "policy":
                return self._policy(Outcome.REFUSED)
            case "invalid":
                return self._bad_request()
            case "wrong_route" | "wrong_body":
                return self._wrong_wire_format(sign)
            case "quota":
                advice = msg("advice.billing") if "limit: 0" in self.said.words else msg("advice.top_up")
                return _refused_fault(sign, msg("provider.quota", name=name, quote=quote), advice)
            case "model_not_found":
                return self._no_model()
            case "denied" | "auth":
                return self._not_let_in(sign)

    def _no_model(self) -> Fault:
        name, quote = self.name, self.quote
        if "ModelNotOpen" in self.said.codes:
            return _refused_fault(
                "model_not_found", msg("provider.not_activated", name=name, quote=quote), msg("advice.activate")
            )
        return _refused_fault(
            "model_not_found", msg("provider.no_model", name=name, quote=quote), msg("advice.other_model")
        )

    def _not_let_in(self, sign: Sign) -> Fault:
        name, quote = self.name, self.quote
        if sign == "denied":
            return _refused_fault("auth", msg("provider.denied", name=name, quote=quote), msg("advice.access"))
        if self.connection.key and (source := self.connection.key_source):
            key, remedy = msg("provider.key_from", source=source), msg("advice.replace_key", name=name)
        else:
            key, remedy = msg("provider.without_key"), msg("advice.add_key", name=name, other=None)
        advice = sentences(remedy, service_of(self.connection.endpoint).key_advice)
        return _refused_fault("auth", msg("provider.auth", name=name, what=key, quote=quote), advice)

    def _by_status(self) -> Fault:
        status, quick = self.status, self.reply.seconds < _QUICK_SECONDS
        if status < 300 and self.said.page:
            # A dashboard comes back at once. A page that took a while may stand in for an image that was made.
            cause = msg("provider.page", name=self.name, quote=self.quote)
            return Fault("bad_reply", cause, msg("advice.login"), Outcome.REFUSED if quick else Outcome.UNCLEAR)
        if status < 300 or "empty_response" in self.said.codes:
            cause = msg("provider.no_image", name=self.name, quote=self.quote)
            return Fault("bad_reply", cause, msg("advice.or_other_model"), Outcome.UNCLEAR)
        if status < 400:
            target = redact(self.reply.headers.get("location", "?"), self.connection.key)
            cause = msg("provider.redirect", name=self.name, target=target)
            return _refused_fault("bad_request", cause, msg("advice.final_address"))
        if status in (409, 425) or (status == 503 and quick):
            return self._passing("busy")
        if status in (408, *_NEVER_REACHED):
            return self._passing("timeout" if status == 408 else "network")
        if status >= 500:  # however soon: the relay may have failed while its upstream draws on, and bills
            cause = msg("provider.failed", name=self.name, seconds=f"{self.reply.seconds:.0f}", quote=self.quote)
            return Fault("network", cause, msg("advice.later"), Outcome.UNCLEAR)
        return self._bad_request()

    def _passing(self, code: ErrorCode) -> Fault:
        cause = msg("provider.passing", name=self.name, quote=self.quote)
        return Fault(code, cause, msg("advice.later"), Outcome.PASSING, self.retry_after)

    def _policy(self, outcome: Outcome) -> Fault:
        return Fault("policy", msg("provider.policy", name=self.name, quote=self.quote), msg("advice.reword"), outcome)

    def _only_words(self) -> Fault:
        if not self.said.words:
            return self._by_status()
        cause = msg("provider.only_words", name=self.name, quote=self.quote)
        return Fault("bad_reply", cause, msg("advice.answer_it"), Outcome.DECLINED)

    def _wrong_wire_format(self, sign: Sign) -> Fault:
        name, quote = self.name, self.quote
        if sign == "wrong_body" or self.status not in (404, 405, 501):
            cause = msg("provider.refused", name=name, quote=quote)
            advice = msg("advice.unpin") if self.connection.endpoint.route else msg("advice.other_model")
        elif "/images/edits" in self.reply.url:
            cause, advice = msg("provider.no_edits", name=name, quote=quote), msg("advice.other_provider")
        else:
            cause, advice = msg("provider.no_route", name=name, quote=quote), msg("advice.v1")
        fault = _refused_fault("bad_request", cause, advice)
        fault.wrong = "body" if sign == "wrong_body" else "route"
        return fault

    def _bad_request(self) -> Fault:
        model_size = self.request.model_size if self.request else None
        words = self.said.without(self.request.prompt) if self.request else ""
        if model_size and model_size.wanted and _ABOUT_SIZE.search(words) and not _ABOUT_A_FILE.search(words):
            sent = " ".join(filter(None, (model_size.size, model_size.ratio)))
            size = sent if sent == model_size.wanted else msg("provider.size_for", wanted=model_size.wanted, sent=sent)
            cause = msg("provider.size", name=self.name, size=size, quote=self.quote)
            settable = not service_of(self.connection.endpoint).makes
            advice = sentences(msg("advice.other_size"), msg("advice.list_sizes", name=self.name) if settable else None)
            return _refused_fault("bad_request", cause, advice)
        advice = msg("advice.fewer") if self.status == 413 else msg("advice.change")
        fault = _refused_fault("bad_request", msg("provider.refused", name=self.name, quote=self.quote), advice)
        if self.request and self.request.background and re.search("background|transparen|透明", words, re.IGNORECASE):
            fault.wrong = "background"
        elif self.request and self.request.mask and re.search("mask|蒙版|遮罩", words, re.IGNORECASE):
            fault.wrong = "mask"
        elif self.request and len(self.request.references) > 1 and _NO_IMAGE_FIELD.search(words):
            fault.wrong = "image[]"
        return fault


def _refused_fault(code: ErrorCode, cause: Message, advice: Message) -> Fault:
    return Fault(code, cause, advice, Outcome.REFUSED)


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
    in_the_body = re.search(rb'"retryDelay":\s*"(\d{1,6})', reply.body[:20_000])  # Gemini's
    return float(in_the_body[1]) if in_the_body else None
