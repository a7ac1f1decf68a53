"""What can go wrong, in terms that the rest of the program can act on."""

import errno
from enum import Enum, auto
from typing import TYPE_CHECKING, Literal

from agnes_mcp.domain import Cost, ErrorCode
from agnes_mcp.messages import Message, msg, verbatim

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails, ValidationError


class Worded(Exception):
    """An exception that is made from a message, or from a message's key and values."""

    def __init__(self, message: Message | str, /, **values: object) -> None:
        self.message = message if isinstance(message, Message) else msg(message, **values)
        super().__init__(self.message)


class Refusal(Worded):
    """Something that will not be done. The message gives the cause, then what to do."""


class NotFound(Refusal):
    """An id or a name that nothing has."""


class BadImage(Refusal):
    """Bytes that are not a whole, usable image. The message continues a sentence that names them."""


class OutOfMemory(BadImage):
    """There was too little memory to decode a picture, which may well be sound."""


class Newer(Refusal):
    """Something that a newer release stored, and that this one would harm by rewriting."""


class StoreUnavailable(Refusal):
    """The database is locked, or its disk is full: trying later may work."""


class DamagedRecord(Refusal):
    """One row of the database cannot be read. The others can."""


class StoreDamaged(Refusal):
    """The database cannot be used until someone steps in."""


class Outcome(Enum):
    """What a failed attempt says about the image, which decides whether it may be asked for again."""

    REFUSED = auto()  # not made, and asking again would change nothing
    BUSY = auto()  # not made; the provider wants us to wait
    PASSING = auto()  # not made; the trouble may pass
    UNCLEAR = auto()  # perhaps made, and billed
    DECLINED = auto()  # perhaps billed, and asking again would change nothing
    WITHDRAWN = auto()  # cancelled at the provider, at no cost
    ACCEPTED = auto()  # made or being made, so it is never asked for again


class Fault(Exception):
    """One failed attempt at an image."""

    def __init__(
        self, code: ErrorCode, cause: Message, advice: Message, outcome: Outcome, retry_after: float | None = None
    ) -> None:
        super().__init__(cause)
        self.code, self.cause, self.advice = code, cause, advice
        self.outcome, self.retry_after = outcome, retry_after
        self.quote = ""  # the provider's status and words
        self.cost: Cost | None = None  # if the reply says that it was billed all the same
        # What to change, if another way of asking may work.
        self.wrong: Literal["route", "body", "image[]", "background", "mask"] | None = None


class NetworkError(Worded):
    """An exchange that gave no whole reply."""

    received = b""  # as much of the body as arrived


class Unreachable(NetworkError):
    """No connection was made, so nothing was sent."""


class Untrusted(Unreachable):
    """The certificate was not accepted, and will not be the next time."""


class TimedOut(NetworkError):
    """The time ran out after the connection was made."""


class TooLarge(NetworkError):
    """The reply passed its limit."""


class ForbiddenAddress(NetworkError):
    """The URL leads somewhere that it may not."""


def quoted(value: object) -> str:
    """Return a caller's own input in quotes, short and printable enough to stand in a message."""
    text = str(value)
    return repr(text if len(text) <= 120 else f"{text[:60]}…{text[-40:]}")


def reason(error: BaseException) -> Message:
    """Return why something failed: in our words where we have them, or else in the system's, without its number."""
    if error.args and isinstance(error.args[0], Message):
        return error.args[0]
    known = next(filter(None, map(_in_our_words, causes_of(error))), None)
    return known or verbatim(getattr(error, "strerror", None) or str(error) or type(error).__name__)


def causes_of(error: BaseException) -> list[BaseException]:
    """Return the error and its causes. Libraries wrap the system's error in their own, or in a group of tries."""
    causes = [error]
    while True:
        last = causes[-1]
        cause = last.exceptions[0] if isinstance(last, BaseExceptionGroup) else last.__cause__ or last.__context__
        if not cause or cause in causes:
            return causes
        causes.append(cause)


def _in_our_words(error: BaseException) -> Message | None:
    # By name, since importing the libraries that have these would slow every start.
    by_kind = {
        "gaierror": msg("reason.unknown_host"),
        "ConnectionRefusedError": msg("reason.refused"),
        "ConnectionResetError": msg("reason.reset"),
        "BrokenPipeError": msg("reason.reset"),
        "RemoteProtocolError": msg("reason.hung_up"),
        "ConnectTimeout": msg("reason.timed_out"),
    }
    by_number: dict[int | None, Message] = {
        errno.ENOSPC: msg("reason.no_space"),
        errno.EACCES: msg("reason.denied"),
        errno.EPERM: msg("reason.denied"),
        errno.EROFS: msg("reason.read_only"),
        errno.ENOENT: msg("reason.absent"),
        errno.EEXIST: msg("reason.exists"),
        errno.ENOTDIR: msg("reason.not_a_folder"),
        errno.EISDIR: msg("reason.a_folder"),
        errno.ENAMETOOLONG: msg("reason.long_name"),
        errno.EADDRINUSE: msg("reason.in_use"),
        errno.ENETUNREACH: msg("reason.no_route"),
        errno.EHOSTUNREACH: msg("reason.no_route"),
    }
    kind = type(error).__name__
    if kind.startswith("SSL"):  # whose numbers are not the system's
        return None
    return by_kind.get(kind) or by_number.get(getattr(error, "errno", None))


def is_from_a_newer_release(invalid: "ValidationError") -> bool:
    """Return whether the data has unknown fields or values. Damage would break the syntax or drop fields."""
    return any(
        error["type"] in ("extra_forbidden", "unexpected_keyword_argument", "literal_error")
        for error in invalid.errors()
    )


def objection(error: "ErrorDetails") -> Message:
    """Return what pydantic found wrong with a value, worded to follow the value's name."""
    kind, context = error["type"], error.get("ctx", {})
    limit = next(iter(context.values()), None)
    limit = f"{limit:,g}" if isinstance(limit, int | float) and limit < 1e6 else limit
    if kind == "value_error":
        return reason(context["error"])
    if kind == "too_long":
        return msg("value.entries", limit=context["max_length"])
    return (
        {
            "missing": msg("value.missing"),
            "string_too_long": msg("value.characters", limit=limit),
            "literal_error": msg("value.choice", choices=limit, listed=str(limit).replace(" or ", ", ").split(", ")),
            "greater_than": msg("value.above", limit=limit),
            "greater_than_equal": msg("value.at_least", limit=limit),
            "less_than_equal": msg("value.at_most", limit=limit),
        }.get(kind)
        or {
            "int": msg("value.integer"),
            "float": msg("value.number"),
            "bool": msg("value.boolean"),
            "string": msg("value.text"),
            "tuple": msg("value.list"),
        }.get(kind.partition("_")[0])
        or msg("value.other", why=error["msg"])
    )
