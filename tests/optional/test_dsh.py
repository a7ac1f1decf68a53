"""A whole headless turn of DeepSeek Harness, from the file that `install dsh` wrote, with a scripted model."""

import json

import pytest

from tests.support import pictures
from tests.support.serving import serving

TOOL = "mcp__agnes__generate_image"
ARGUMENTS = {"prompt": "a lighthouse", "size": "1200x630", "out": "public/hero.webp"}
VISION = "- id: llm-deepseek\n  config:\n    models: [{id: deepseek-v4-flash, inputModalities: [text, image]}]\n"


@pytest.mark.parametrize("vision", [False, True])
def test_a_turn_delivers_the_file(user, program, vision):
    dsh, heard = program("dsh"), []

    def model(request, body):
        asked = json.loads(body) if request.path.endswith("/chat/completions") else {}
        delta, ending = {"role": "assistant", "content": "Here it is."}, "stop"
        if any(message["role"] == "tool" for message in asked.get("messages", ())):
            heard.append(body.decode())
        elif TOOL in json.dumps(asked.get("tools")):
            function = {"name": TOOL, "arguments": json.dumps(ARGUMENTS)}
            delta, ending = (
                {"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": function}]},
                "tool_calls",
            )
        yield 200
        yield {"Content-Type": "text/event-stream"}
        for choice in ({"index": 0, "delta": delta}, {"index": 0, "delta": {}, "finish_reason": ending}):
            yield f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
        yield b"data: [DONE]\n\n"

    # DSH hides keys from its servers, so this one must be found in DSH's own credential file.
    credentials = user.write(user.home / ".dsh/.credentials.yaml", f"AGNES_API_KEY: {user.env.pop('AGNES_API_KEY')}\n")
    credentials.chmod(0o600)
    user.configure(agnes=f'base_url = "{user.env.pop("AGNES_BASE_URL")}"')
    user.write(user.home / ".dsh/cordis.patch.yml", VISION if vision else "[]\n")
    assert user.run("install", "dsh").returncode == 0
    with serving(model) as origin:
        user.env.update(
            dict.fromkeys(("DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL", "DSH_TELEMETRY_OTLP_URL"), origin)
        )
        user.env.update(DSH_HOME=str(user.home / ".dsh"), DSH_TELEMETRY_DISABLED="1", DEEPSEEK_API_KEY="dummy")
        turn = user.run("--profile", "headless", "draw a lighthouse", command=dsh)
    assert (turn.returncode, "Here it is." in turn.stdout) == (0, True), turn.stderr
    assert pictures.opened(user.project / "public/hero.webp").size == (1200, 630)
    assert ("public/hero.webp" in heard[0], '"status\\": \\"done' in heard[0]) == (True, True)
    assert ("data:image/" in heard[0]) == vision
