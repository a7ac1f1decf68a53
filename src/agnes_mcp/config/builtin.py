"""The providers that exist without being configured."""

from dataclasses import dataclass

from agnes_mcp.domain import Kind

AGNES_REGIONS = {
    "global": "https://apihub.agnes-ai.com/v1",
    "china": "https://apihub.agnes-ai.cn/v1",
    "china-accounts": "https://api.agnes-ai.cn/v1",
}
# Two doors to the same accounts, so a key stored for one is good at the other.
SAME_ACCOUNTS = {"https://apihub.agnes-ai.cn": "https://apihub.agnes-ai.com"}
PREFERRED = "agnes"
DAILY_LIMIT_WHEN_PAID = 100


@dataclass(frozen=True, kw_only=True)
class Template:
    """What a provider is, as far as the settings do not say."""

    kind: Kind
    models: tuple[str, ...]  # the default first
    paid: bool
    base_url: str | None = None
    base_url_variable: str | None = None
    key_variables: tuple[str, ...] = ()
    key_files: tuple[str, ...] = ()  # `{dsh}` is DSH's home


BY_KIND = {
    "agnes": Template(
        kind="agnes", models=("agnes-image-2.5-flash", "agnes-image-2.1-flash", "agnes-image-2.0-flash"), paid=False
    ),
    "openai": Template(kind="openai", models=("gpt-image-2",), paid=True),
}
BUILT_IN = {
    "agnes": Template(
        kind="agnes",
        models=BY_KIND["agnes"].models,
        paid=False,
        base_url=AGNES_REGIONS["global"],
        base_url_variable="AGNES_BASE_URL",
        key_variables=("AGNES_AI_API_KEY", "AGNES_API_KEY"),
        key_files=("{dsh}/agnes_key.txt", "~/.agnes/api_key.txt"),
    ),
    "openai": Template(
        kind="openai",
        models=("gpt-image-2.6-flare", "gpt-image-2.6-sunburst"),
        paid=True,
        base_url="https://api.openai.com/v1",
        base_url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
    ),
    "placeholder": Template(kind="placeholder", models=("placeholder",), paid=False, base_url=""),
}
