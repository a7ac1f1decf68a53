"""The settings that exist, and what each may be."""

import os
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

from agnes_mcp.domain import Route, Subscription, TokenPrice
from agnes_mcp.errors import Refusal
from agnes_mcp.files.paths import nameable
from agnes_mcp.messages import msg
from agnes_mcp.net import addresses
from agnes_mcp.providers import SERVICES
from agnes_mcp.sizes import exact_of, parse_size

KINDS = tuple(kind for kind, service in SERVICES.items() if not service.offline)
_LARGEST_AMOUNT = 100_000_000
_OUR_HEADERS = ("authorization", "host", "content-type", "content-length", "transfer-encoding", "accept-encoding")


def _path(text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):  # "D:\temp\new" is valid TOML, with a tab and a line break in it
        raise ValueError(msg("value.control"))
    if not (text := text.strip().strip("\"'")):  # Explorer's "Copy as path" adds quotes
        raise ValueError(msg("value.empty"))
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]", text):
        raise ValueError(msg("value.windows"))
    if not nameable(text):
        raise ValueError(msg("files.locale"))
    return text


def _base_url(text: str) -> str:
    try:
        return addresses.base_url(text)
    except Refusal as refusal:
        raise ValueError(refusal.message) from None


def _kind(text: str) -> str:
    if text.lower() not in KINDS:
        raise ValueError(msg("value.choice", choices=", ".join(KINDS), listed=list(KINDS)))
    return text.lower()


def _pixels(text: str) -> str:
    with suppress(Refusal):
        if exact_of(size := parse_size(text)):
            return size
    raise ValueError(msg("value.sizes"))


def _proxy(text: str) -> str:
    form = r"(https?|socks5h?)://(\S+@)?(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?/?"
    if text != addresses.DIRECT and not re.fullmatch(form, addresses.spelled_out(text)):
        raise ValueError(msg("value.proxy", DIRECT=addresses.DIRECT))
    return text


def _variable_name(text: str) -> str:
    name = text.strip().strip("$%{}")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or re.search(r"[A-Za-z0-9]{24}", name):
        raise ValueError(msg("value.variable"))
    return name


def _header_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", text):
        raise ValueError(msg("value.header"))
    return text


def _extra(fields: dict[str, Any]) -> dict[str, Any]:
    if fields.get("stream") or fields.get("n", 1) != 1:
        raise ValueError(msg("value.stream"))
    if not isinstance(fields.get("extra_body", {}), dict):
        raise ValueError(msg("value.extra_body"))
    return fields


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if _header_name(name).lower() in _OUR_HEADERS:
            raise ValueError(msg("value.our_header", name=name))
        if not (value.isascii() and value.isprintable()):
            raise ValueError(msg("value.header_value", name=name))
    return {name: value.strip() for name, value in headers.items()}


def _amount(value: object) -> Decimal:
    """Read an amount of money from its text, since the nearest float to 0.1 is not 0.1."""
    with suppress(InvalidOperation):
        if 0 <= (amount := Decimal(unicodedata.normalize("NFKC", str(value)))) <= _LARGEST_AMOUNT:
            return amount
    raise ValueError(msg("value.amount"))


def _price(value: object) -> Decimal | dict[str, Decimal]:
    if not isinstance(value, dict):
        return _amount(value)
    if any(isinstance(price, dict) for price in value.values()):  # TOML parts a bare name at its dots
        raise ValueError(msg("value.price_table"))
    return {model: _amount(price) for model, price in value.items()}


def _token_price(value: object) -> TokenPrice:
    if not isinstance(value, dict) or set(value) != {"input", "output"}:
        raise ValueError(msg("value.token_price"))
    return TokenPrice(_amount(value["input"]), _amount(value["output"]))


def _currency(text: str) -> str:
    if not re.fullmatch("[A-Z]{3}", code := text.strip().upper()):
        raise ValueError(msg("value.currency"))
    return "CNY" if code == "RMB" else code


def _names(value: object) -> object:
    """Split a line of one or several names, as a shell or a variable gives them, into a list."""
    if not isinstance(value, str):
        return value
    return [name for part in re.split("[,，]", value.strip("[] ")) if (name := part.strip("\"' "))]


def expanded(path: str) -> Path:
    return Path(os.path.expanduser(os.path.expandvars(path)))  # noqa: PTH111 (pathlib raises on an unknown ~user)


PathText = Annotated[str, AfterValidator(_path)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ProviderTable(_Table):
    """The table `[providers.NAME]` of the settings. None leaves a field to the provider's kind."""

    kind: Annotated[str, AfterValidator(_kind)] | None = None
    base_url: Annotated[str, AfterValidator(_base_url)] | None = None
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    api_key_file: PathText | None = None
    model: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(str.strip)] | None = None
    workflows: PathText | None = None
    plan: Subscription | None = None
    response: Literal["url", "base64"] = "url"
    edits: Literal["multipart", "json"] = "multipart"
    route: Route | None = None
    sizes: tuple[Annotated[str, AfterValidator(_pixels)], ...] | None = None
    paid: bool | None = None
    daily_limit: Annotated[int, Field(ge=0)] | None = None
    rpm: Annotated[int, Field(ge=0)] | None = None
    auth_header: Annotated[str, AfterValidator(_header_name)] | None = None
    extra: Annotated[dict[str, JsonValue], AfterValidator(_extra)] = {}
    headers: Annotated[dict[str, str], AfterValidator(_headers)] = {}
    watermark: bool | None = None
    price: Annotated[Decimal | dict[str, Decimal], BeforeValidator(_price)] | None = None
    token_price: Annotated[TokenPrice, BeforeValidator(_token_price)] | None = None
    currency: Annotated[str, AfterValidator(_currency)] = "USD"
    monthly_budget: Annotated[Decimal, BeforeValidator(_amount)] | None = None


class SettingsFile(_Table):
    output_dir: PathText | None = None
    allowed_dirs: tuple[PathText, ...] = ()
    workspace: PathText | None = None
    wait_seconds: float = Field(45, ge=0, le=3600)
    timeout_seconds: float = Field(360, gt=0, le=3600)
    retries: int = Field(3, ge=0, le=20)
    preview: bool = True
    history: bool = True
    proxy: Annotated[str, AfterValidator(_proxy)] | None = None
    language: Literal["auto", "en", "zh"] = "auto"
    fallback: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    providers: dict[str, ProviderTable] = {}


GENERAL = tuple(name for name in SettingsFile.model_fields if name != "providers")
