"""What a file says about having been made by a model."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from tests.support import artist, pictures

AIGC = json.dumps({"Label": "1", "ContentProducer": "某公司 <A&B>"}, ensure_ascii=False)
GENERATED = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"


def described(path):
    """The source type and the AIGC label, as an XML parser reads them."""
    if not (xmp := pictures.opened(path).info.get("xmp")):
        return None
    description = ElementTree.fromstring(xmp).find(".//{*}Description")
    return description.get("{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}DigitalSourceType"), description.findtext(
        "{*}AIGC"
    )


def in_a_png_chunk(width, height):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("AIGC", AIGC)
    return pictures.encoded(Image.new("RGB", (width, height)), pnginfo=info)


def in_exif(width, height):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.UserComment] = b'ASCII\0\0\0{"AIGC":%b}' % AIGC.encode()
    return pictures.encoded(Image.new("RGB", (width, height)), "JPEG", exif=exif)


@pytest.mark.parametrize("file_format", ["png", "jpg", "webp"])
def test_an_output_says_that_a_model_made_it(host, file_format):
    assert described(host.generate(size="300x200", format=file_format).image["path"])[0] == GENERATED


@pytest.mark.parametrize("file_format", ["png", "jpg", "webp"])
@pytest.mark.parametrize("draw", [in_a_png_chunk, in_exif])
def test_the_providers_label_lasts_through_an_export_of_an_export(user, host, draw, file_format):
    first = host.call(
        "export_image", image=str(user.write("a.img", draw(64, 64))), size="32x32", format=file_format
    ).image
    second = host.call("export_image", image=first["path"], size="16x16", format="png", max_kb=1).image
    assert described(second["path"]) == (GENERATED, AIGC)
    assert pictures.opened(second["path"]).info["AIGC"] == AIGC
    assert second["bytes"] <= 1000


def test_an_export_that_changes_nothing_adds_the_label_alone(user, host):
    image = host.generate(size="1K").image
    export = host.call("export_image", image=image["id"], out="copy.png").image
    assert described(export["path"])[0] == GENERATED
    assert Path(export["path"]).read_bytes().endswith(user.agnes.made[0][33:])


def test_a_photograph_is_not_called_generated(user, host):
    photo = str(user.write("photo.png", pictures.png(64, 64)))
    assert described(host.call("export_image", image=photo, format="webp").image["path"]) is None


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "AVIF"])
def test_an_export_that_changes_nothing_says_so_too(user, host, kind):
    user.agnes.usual = artist.draws(lambda seen, size: pictures.encoded(pictures.scene(64, 64), kind))
    image = host.generate().image
    assert described(host.call("export_image", image=image["id"], out="copy/").image["path"])[0] == GENERATED
