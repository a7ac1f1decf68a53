import pytest

from tests.support.drawings import block_font, drawn, notes_on

FONT = block_font()
DRAWIO = """<switch><foreignObject style="overflow: visible" width="100%" height="100%"
  requiredFeatures="http://www.w3.org/TR/SVG11/feature#Extensibility">
  <div xmlns="http://www.w3.org/1999/xhtml" style="display: flex; align-items: unsafe center;
    justify-content: unsafe center; width: 60px; height: 1px; padding-top: 50px; margin-left: 20px">
    <div style="font-size: 0; text-align: center"><div style="display: inline-block; font: 10px/1 Blocks;
      color: light-dark(green, white)">xxxx xx</div></div>
  </div></foreignObject><text y="9">xxxx...</text></switch>
<switch><g requiredFeatures="http://www.w3.org/TR/SVG11/feature#Extensibility"/>
  <a href="https://example.com/"><text y="95">Text is not SVG - cannot display</text></a></switch>"""


def label(html, style=""):
    div = f'<div xmlns="http://www.w3.org/1999/xhtml" style="font: 10px/1 Blocks; {style}">{html}</div>'
    return f'{FONT}<foreignObject x="10" y="10" width="60" height="40">{div}</foreignObject>'


def inked(body):
    return drawn(body).picture.getchannel("A").point(lambda alpha: 255 * (alpha > 100)).getbbox()


def text_in(family):
    return drawn(f'<text y="50" font-size="30" font-family="{family}">Rig</text>')


def test_a_label_of_drawio_is_wrapped_and_centred_and_its_warning_stays_hidden():
    assert inked(FONT + DRAWIO) == pytest.approx((30, 40, 70, 60), abs=1)


def test_a_label_takes_its_colour_and_not_the_fill_around_it():
    assert drawn(f'{FONT}<g fill="red" stroke="red">{DRAWIO}</g>').picture.getpixel((35, 45)) == (0, 128, 0, 255)


def test_a_label_that_is_drawn_whole_gets_no_note():
    assert not notes_on(FONT + DRAWIO)


LAYOUTS = {
    "spaces collapse": (label("\n x <b> </b> x "), (10, 10, 40, 20)),
    "a break": (label("x<br/>xx"), (10, 10, 30, 30)),
    "aligned right": (label("xx", "text-align: right"), (50, 10, 70, 20)),
    "clipped": (label("xxxx xxxx", "white-space: nowrap"), (10, 10, 70, 20)),
    "a long word is cut": (label("xxxxxxxx", "word-wrap: break-word"), (10, 10, 70, 30)),
    "margins overlap": (label('<p style="margin: 5px">x</p><p style="margin: 5px">x</p>'), (15, 15, 25, 40)),
    "an empty paragraph": (label("x<p/>x"), (10, 10, 20, 40)),
    "a cell shrinks": (label("<p>xx</p>", "display: table-cell; padding: 2px; background: red"), (10, 10, 34, 44)),
    "a column": (label("<i>x</i><i>x</i>", "display: flex; flex-direction: column; gap: 5px"), (10, 10, 20, 35)),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_html_is_laid_out_as_in_a_browser(name):
    body, box = LAYOUTS[name]
    assert inked(body) == box


@pytest.mark.parametrize(
    ("html", "named"),
    [('<img src="https://example.com/a.png"/>', "<img>"), ('<p style="position: absolute">x</p>', "position")],
)
def test_html_that_is_not_drawn_rightly_is_named(html, named):
    assert named in notes_on(label(html))


@pytest.mark.parametrize("flavor", [None, "woff", "woff2"])
def test_an_embedded_font_is_used(flavor):
    assert inked(block_font(flavor=flavor) + '<text y="8" style="font: 10px blocks">xx</text>') == (0, 0, 20, 10)


def test_of_a_font_in_several_parts_the_one_with_the_letters_is_used():
    parts = block_font(letters="a") + block_font(letters="b")
    assert inked(f'{parts}<text y="8" style="font: 10px Blocks">bb</text>') == (0, 0, 20, 10)


def test_a_damaged_font_is_named():
    font = "<style>@font-face { font-family: Hand; src: url(data:font/woff2;base64,AAAA) }</style>"
    assert "Hand" in notes_on(f'{font}<text y="20" font-family="Hand, serif">x</text>')


@pytest.mark.parametrize(("missing", "like"), [("No Such Font", "sans-serif"), ("No Such Mono", "monospace")])
def test_a_similar_font_stands_in_for_a_missing_one(missing, like):
    assert text_in(missing).picture == text_in(like).picture


def test_a_missing_font_is_named():
    assert "No Such Font" in str(*text_in("No Such Font").notes)


def test_a_web_font_is_named_as_missing():
    style = "<style>@font-face { font-family: Brand; src: url(https://fonts.example/brand.woff2) }</style>"
    assert "Brand" in notes_on(f'{style}<text y="20" font-family="Brand">A</text>')


def test_an_imported_style_sheet_is_named_as_left_out():
    assert "@import" in notes_on('<style>@import url("https://fonts.example/css");</style><text y="20">A</text>')


def test_a_font_with_a_fallback_gets_no_note():
    assert not text_in("No Such Font, system-ui").notes


def test_a_character_that_no_font_has_is_named():
    assert "\\U000e1234" in notes_on('<text y="20">a\U000e1234</text>')


def test_lighter_than_the_heaviest_weight_is_bold():
    def text(style):
        return drawn(f'<g style="font-weight: 900"><text y="50" font-size="30" style="{style}">Rig</text></g>').picture

    if text("font-weight: 700") == text("font-weight: 400"):
        pytest.skip("needs a bold font")
    assert text("font-weight: lighter") == text("font-weight: 700")
