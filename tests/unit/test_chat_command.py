import pytest

from agnes_mcp.cli.chat import read_line
from agnes_mcp.cli.images import generate
from agnes_mcp.errors import Refusal
from agnes_mcp.service.arguments import Generate


@pytest.mark.parametrize(
    "prompt",
    [
        "a cat's hat, the dogs' bowls",
        'a sign that says "use --force now" in red',
        "two  spaces\nand a second line",
        "a fox -- red -- in snow at -5 degrees, sci-fi, -style none",
        "$HOME `date` \\n {x}",
        "一只猫——catlike 的样子",
    ],
)
def test_the_prompt_stays_as_it_was_typed(prompt):
    assert read_line(f" {prompt} --size 1K") == {"prompt": prompt, "size": "1K"}


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("--size 1K a fox", {"size": "1K"}),
        ("a --size=1K fox", {"size": "1K"}),
        ('"a fox" --overwrite -o a.png', {"overwrite": True, "out": "a.png"}),
        (
            r'a fox --image C:\me\a.png --image "b c.png" --image d\ e.png',
            {"images": [r"C:\me\a.png", "b c.png", r"d\ e.png"]},
        ),
        ("a fox --subject “红 狐” --subject 'x y'", {"subjects": ["红 狐", "x y"]}),
        ("a fox —size 1K ——ratio\u300016:9 --COUNT 2", {"size": "1K", "ratio": "16:9", "count": "2"}),
    ],
)
def test_the_options_are_the_command_lines(line, arguments):
    assert read_line(line) == {"prompt": "a fox"} | arguments


@pytest.mark.parametrize(
    ("line", "prompt", "image"),
    [
        ("make @public/hero.webp darker", "make hero.webp darker", "public/hero.webp"),
        ('把@"shots/a 1.PNG"调暗', "把a 1.PNG调暗", "shots/a 1.PNG"),
        ('ask @bob --image @"shots/a 1.png"', "ask @bob", "shots/a 1.png"),
    ],
)
def test_a_picture_that_is_mentioned_is_edited(line, prompt, image):
    assert read_line(line) == {"prompt": prompt, "images": [image]}


def test_words_and_logos_become_layers():
    line = r"""a fox --text "Sale\nToday" --logo a.svg --layer '{"text": "b", "place": "top"}'"""
    assert read_line(line)["layers"] == ["Sale\nToday", {"image": "a.svg"}, {"text": "b", "place": "top"}]


@pytest.mark.parametrize("option", [each.opts[0] for each in generate.params[1:]])
def test_each_option_of_generate_is_an_argument_of_the_tool_or_is_refused(option):
    if option in ("--json", "--item", "--dry-run"):
        with pytest.raises(Refusal, match="no option"):
            read_line(f"a fox {option} 1")
    else:
        assert read_line(f"a fox {option} 1").keys() <= Generate.model_fields.keys()


def test_chinese_needs_no_space_before_an_option():
    assert read_line("一只猫--size 1K") == {"prompt": "一只猫", "size": "1K"}


def test_after_a_leading_double_hyphen_all_is_prompt():
    assert read_line(" --image img_222222 -- add --out b.png") == {
        "images": ["img_222222"],
        "prompt": "add --out b.png",
    }


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Say what to draw"),
        ("--size 1K", "Say what to draw"),
        ("a fox --siz 1K", "The closest is --size"),
        ("a fox --ar 16:9", "The options are: --size, --sizes"),
        ("--help", "Say what to draw"),
        ("a fox --out my art/fox.png", "Put quotes around"),
        ("a fox --out", "--out needs a value"),
        ("a fox --out --size 1K", "--out needs a value"),
    ],
)
def test_a_mistake_is_refused_rather_than_drawn(line, words):
    with pytest.raises(Refusal, match=words):
        read_line(line)
