"""Two other image servers on the same stand-ins. docs/performance.md says how to install them."""

import os
import sys

from benchmarks.measuring import compare, forget_images, use_photographs
from tests.support.user import has_only_loopback


def race(user):
    if not has_only_loopback():
        sys.exit("These are other people's programs: run them in a network namespace that has only loopback.")
    use_photographs(user, "preview = false")
    ours, env = user.host(), user.env | {"AGNES_API_KEY": user.agnes.key}
    by_link = user.host([os.environ["RIVAL_LINK"]], env=env)
    env |= {"IMAGE_PROVIDER": "openai", "OPENAI_API_KEY": user.relay.key, "OPENAI_BASE_URL": user.relay.url}
    by_base64 = user.host(
        [os.environ["RIVAL_BASE64"]],
        env=env | {"SKIP_PROMPT_ENHANCEMENT": "true", "IMAGE_OUTPUT_DIR": str(user.project)},
    )
    for standin in (user.agnes, user.relay):
        standin.strict, standin.pixels = False, (2048, 2048)  # the same picture, whatever each of them asks for

    def one_image(host, folder, **arguments):
        def run():
            result = host.generate(**arguments)
            [saved] = folder.glob("*.png")
            assert saved.stat().st_size > 5_000_000, result.text
            saved.unlink()
            forget_images(user)

        return run

    rival = one_image(by_link, user.project, save_path=str(user.project / "rival.png"))
    yield compare("2K by link / agnes-2-5-flash-mcp", one_image(ours, user.output), rival, 1, 101)
    rival = one_image(by_base64, user.project)
    yield compare("2K by base64 / mcp-image", one_image(ours, user.output, provider="relay"), rival, 1, 101)
