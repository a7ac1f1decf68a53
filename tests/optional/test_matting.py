"""The real matting model, which this downloads into a scratch home."""

import pytest
from PIL import Image, ImageDraw, ImageFilter

from tests.conftest import REAL_ENVIRONMENT
from tests.support import artist, pictures

pytest.importorskip("onnxruntime")


def ball():
    """Shaded and with a highlight, as a product in a photograph is."""
    light = Image.radial_gradient("L").resize((1100, 1100)).crop((150, 170, 1050, 1070))
    picture = Image.merge("RGB", [light.point(lambda level, top=top: max(0, top - level)) for top in (300, 130, 110)])
    shape = Image.new("L", picture.size)
    ImageDraw.Draw(shape).circle((450, 450), 280, 255)
    picture.putalpha(shape.filter(ImageFilter.GaussianBlur(0.7)))
    return picture


@pytest.mark.real_start
@pytest.mark.timeout(600)
def test_a_product_on_white_and_in_a_scene(user):
    del user.env["HF_HUB_OFFLINE"]
    wanted = ("HF_ENDPOINT", "HF_HUB_", "_PROXY", "SSL_CERT", "CA_BUNDLE")
    user.env.update(
        {name: value for name, value in REAL_ENVIRONMENT.items() if any(part in name.upper() for part in wanted)}
    )
    scene = artist.street(900, 900).filter(ImageFilter.GaussianBlur(8)).convert("RGBA")
    for picture in (artist.on_background(ball(), (280, 280, 280)), Image.alpha_composite(scene, ball())):
        result = user.run("export", str(user.write("in.png", pictures.encoded(picture))), "--background", "transparent")
        assert result.returncode == 0, result.stderr
        assert artist.visible_error(pictures.opened(result.stdout.strip()), ball()) < 4
