"""What can go wrong, in terms that the rest of the program can act on."""

from enum import Enum, auto

from agnes_mcp.domain import ErrorCode


class Refusal(Exception):
    """Something that will not be done. The message is for people: the cause, then what to do."""


class NotFound(Refusal):
    """An id or a name that nothing has."""


class BadImage(Refusal):
    """Bytes that are not a whole, usable image. The message continues a sentence that names them."""


class StoreUnavailable(Refusal):
    """The database is locked, or its disk is full: trying later may work."""


class StoreDamaged(Refusal):
    """The database cannot be used until someone steps in."""


class Outcome(Enum):
    """What a failed attempt says about the image, which decides whether it may be asked for again."""

    REFUSED = auto()  # not made, and asking again would change nothing
    BUSY = auto()  # not made; the provider wants us to wait
    PASSING = auto()  # not made; the trouble may pass
    UNCLEAR = auto()  # perhaps made, and billed
    ACCEPTED = auto()  # made or being made, so it is never asked for again


class Fault(Exception):
    """One failed attempt at an image."""

    def __init__(
        self, code: ErrorCode, cause: str, advice: str, outcome: Outcome, retry_after: float | None = None
    ) -> None:
        super().__init__(cause)
        self.code, self.cause, self.advice = code, cause, advice
        self.outcome, self.retry_after = outcome, retry_after


class NetworkError(Exception):
    """An exchange that gave no whole reply. `received` is as much of the body as arrived."""

    def __init__(self, message: str, received: bytes = b"") -> None:
        super().__init__(message)
        self.received = received


class Unreachable(NetworkError):
    """No connection was made, so nothing was sent."""


class TimedOut(NetworkError):
    """The time ran out after the connection was made."""


class TooLarge(NetworkError):
    """The reply passed its limit."""


class ForbiddenAddress(NetworkError):
    """The URL leads somewhere that it may not."""


def quoted(value: object) -> str:
    """A caller's own input, short and printable enough to stand in a message."""
    text = str(value)
    return repr(text if len(text) <= 120 else f"{text[:60]}…{text[-40:]}")


def reason(error: Exception) -> str:
    """The system's words for an error, without its number."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
