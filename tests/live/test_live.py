"""Two real images, with your own key: `python run.py test tests/live`. On a paid provider they cost money.

It takes AGNES_API_KEY, or else OPENAI_API_KEY, with AGNES_BASE_URL or OPENAI_BASE_URL and any proxy variables.
"""

import json

import pytest

from tests.conftest import REAL_ENVIRONMENT
from tests.support import pictures


@pytest.mark.timeout(1800)
def test_a_hero_and_an_edit_of_it(user, cli):
    (user.state / "config.toml").unlink()
    del user.env["AGNES_API_KEY"], user.env["AGNES_BASE_URL"]
    wanted = ("AGNES_API_KEY", "AGNES_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "_PROXY")
    user.env.update({name: value for name, value in REAL_ENVIRONMENT.items() if name.upper().endswith(wanted)})
    for step in (
        ("A lighthouse at dusk", "--size", "1200x630", "--format", "webp"),
        ("Make it night", "--image", "last"),
    ):
        result = cli("generate", *step, "--json")
        assert result.exit_code == 0, result.output
        made = pictures.opened(json.loads(result.stdout)["images"][0]["path"])
        assert (made.format, made.size) == ("WEBP", (1200, 630))
