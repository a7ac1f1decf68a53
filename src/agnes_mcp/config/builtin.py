"""The providers that exist without being configured."""

from agnes_mcp.frozen import Frozen

AGNES_REGIONS = {
    "global": "https://apihub.agnes-ai.com/v1",
    "china": "https://apihub.agnes-ai.cn/v1",
    "china-accounts": "https://api.agnes-ai.cn/v1",
}
# Two doors to the same accounts, so a key stored for one is good at the other.
SAME_ACCOUNTS = {"https://apihub.agnes-ai.cn": "https://apihub.agnes-ai.com"}
PREFERRED = "agnes"
DAILY_LIMIT_WHEN_PAID = 100


class Template(Frozen, kw_only=True):
    """What a provider has beyond its service. A built-in one is named as its service is."""

    models: tuple[str, ...] = ()  # in place of the service's
    base_url_variable: str | None = None
    key_variables: tuple[str, ...] = ()
    key_files: tuple[str, ...] = ()  # `{dsh}` is DSH's home


BUILT_IN = {
    "agnes": Template(
        base_url_variable="AGNES_BASE_URL",
        key_variables=("AGNES_AI_API_KEY", "AGNES_API_KEY"),
        key_files=("{dsh}/agnes_key.txt", "~/.agnes/api_key.txt"),
    ),
    "openai": Template(
        models=("gpt-image-2.6-flare", "gpt-image-2.6-sunburst"),
        base_url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
    ),
    "placeholder": Template(),
}
