import io
import struct

import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from agnes_mcp.assets import inputs
from agnes_mcp.errors import BadImage
from agnes_mcp.imaging import decode, masks, verify
from tests.support.pictures import GROUND, SKY, encoded, near, noise, opened, phone_photo, scene

SCENE = scene(120, 160)
LIMIT = 10_000_000


def prepared(data, limit=LIMIT):
    return inputs.prepare(data, decode(data), limit)


def sent(data, limit=LIMIT):
    return opened(prepared(data, limit).data)


def with_xmp(length):
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", "x" * length, zip=True)
    return encoded(SCENE, pnginfo=text)


# Orientation 6, and a resolution that is wrongly typed as text.
ODD_EXIF = b"Exif\0\0II*\0" + struct.pack("<IH HHII HHI4s I", 8, 2, 0x112, 3, 1, 6, 0x11A, 2, 3, b"72", 0)
SAVED_AS = {
    "megabytes of XMP": with_xmp(3_000_000),
    "a mistyped tag": encoded(SCENE.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=ODD_EXIF),
    "EXIF cut short": encoded(SCENE, exif=ODD_EXIF[:12]),
    "PNG": encoded(SCENE),
    "palette PNG": encoded(SCENE.quantize(8)),
    "progressive JPEG": encoded(SCENE, "JPEG", progressive=True),
    "CMYK JPEG": encoded(SCENE.convert("CMYK"), "JPEG"),
    "two-picture JPEG": encoded(SCENE, "MPO", save_all=True, append_images=[noise(120, 160)]),
    "WebP": encoded(SCENE, "WEBP"),
    "AVIF": encoded(SCENE, "AVIF"),
    "animated GIF": encoded(SCENE, "GIF", save_all=True, append_images=[noise(120, 160)]),
    "TIFF of two pages": encoded(SCENE, "TIFF", compression="tiff_lzw", save_all=True, append_images=[noise(9, 9)]),
    "BMP": encoded(SCENE, "BMP"),
    "damaged profile": encoded(SCENE, "JPEG", icc_profile=b"nonsense"),
    "damaged EXIF": encoded(SCENE, "JPEG", exif=b"Exif\0\0nonsense"),
}


@pytest.mark.parametrize("kind", SAVED_AS)
def test_whatever_tools_save_goes_up_as_the_same_picture(kind):
    image = sent(SAVED_AS[kind])
    assert image.format in ("PNG", "JPEG", "WEBP")
    assert image.mode == "RGB"
    assert image.size == SCENE.size
    assert near(image.getpixel((5, 5)), SKY)
    assert near(image.getpixel((5, 155)), GROUND)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_goes_up_as_a_viewer_shows_it(kind, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    (marked := SCENE.copy()).paste("white", (0, 0, 30, 30))
    data = encoded(marked, kind, exif=exif)
    image, shown = sent(data), ImageOps.exif_transpose(opened(data))
    assert image.size == shown.size == ((160, 120) if orientation > 4 else (120, 160))
    assert all(near(image.getpixel(at), shown.getpixel(at)) for at in [(5, 5), (-5, 5), (5, -5), (-5, -5)])
    assert not image.getexif()


def test_no_kind_of_metadata_goes_up():
    (exif := Image.Exif())[0x010F] = "Secret"
    (text := PngImagePlugin.PngInfo()).add_text("Author", "Secret")
    for data in (
        phone_photo(),
        encoded(SCENE, "JPEG", exif=exif, xmp=b"<x>Secret</x>", comment="Secret") + b"ftypmp42 Secret video",
        encoded(SCENE, pnginfo=text, exif=exif) + b"Secret",
        encoded(SCENE, "WEBP", exif=exif, xmp=b"Secret"),
    ):
        assert b"Secret" in data
        assert b"Secret" not in prepared(data).data


def test_a_jpeg_that_needs_no_change_is_not_encoded_again():
    data = encoded(noise(64, 64), "JPEG", comment="x")
    assert sent(data).tobytes() == opened(data).tobytes()


def test_a_scan_of_sixteen_bits_keeps_its_greys():
    scan = Image.frombytes("I;16", (8, 8), struct.pack("<H", 0x8080) * 64)
    assert [sent(encoded(scan, kind)).getpixel((0, 0)) for kind in ("PNG", "TIFF")] == [(128, 128, 128)] * 2


def test_another_colour_space_is_converted_to_srgb():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same primaries under each other's names, which makes a profile whose effect is plain to see.
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))
    assert ImageCms.ImageCmsProfile(io.BytesIO(swapped)).profile.profile_description.startswith("Wide")
    assert near(sent(encoded(SCENE, icc_profile=swapped)).getpixel((5, 5)), SKY[::-1], 3)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_kept(mode):
    assert sent(encoded(Image.new(mode, (8, 8)), **{"transparency": 0} if mode == "P" else {})).getpixel((0, 0))[3] == 0


def test_a_large_file_is_compressed_before_it_is_shrunk():
    data = encoded(noise(600, 600))
    assert sent(data, 900_000).size == (600, 600)
    shrunk = prepared(data, 60_000)
    assert len(shrunk.data) <= 60_000
    assert shrunk.shrunk


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\0\0\0\x18ftypheic" + bytes(50), "damaged or incomplete"),
        (b"%PDF-1.7", "Export it as PNG"),
        (b"password=1", "not an image"),
        (b"", "not an image"),
    ],
)
def test_what_is_no_image_is_named(data, words):
    with pytest.raises(BadImage, match=words):
        sent(data)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize("kept", [0.5, 0.98])
def test_part_of_an_image_is_no_image(kind, kept):
    data = encoded(noise(200, 200), kind)
    with pytest.raises(BadImage, match="damaged or incomplete"):
        verify(data[: int(len(data) * kept)])


def mask_for(photo, mask):
    source = decode(photo)
    area = masks.read_mask(decode(encoded(mask)), source)
    return area.size, area.getbbox()


def painted(size, box, mode="L"):
    mask = Image.new(mode, size, "black")
    mask.paste(0 if mode == "RGBA" else "white", box)
    return mask


@pytest.mark.parametrize(
    "mask",
    [
        painted((300, 400), (0, 0, 300, 100), "RGBA"),
        painted((300, 400), (0, 0, 300, 100)),
        painted((150, 200), (0, 0, 150, 50), "RGB"),
        painted((400, 300), (0, 0, 100, 300)),
    ],
    ids=["transparent", "white", "half the size", "painted on the sideways file"],
)
def test_a_mask_follows_the_photos_rotation_and_scale(mask):
    assert mask_for(phone_photo(), mask) == ((300, 400), (0, 0, 300, 100))


@pytest.mark.parametrize(("size", "words"), [((120, 160), "marks nothing"), ((160, 50), "different shape")])
def test_a_useless_mask_is_refused(size, words):
    with pytest.raises(BadImage, match=words):
        mask_for(encoded(SCENE), Image.new("L", size))


def with_clear(mask, box):
    (mask := mask.convert("RGBA")).paste(0, box)
    return mask


WHITE_ON_BLACK = painted((120, 160), (20, 40, 100, 120))
PAGE = ImageOps.invert(painted((120, 160), (10, 10, 110, 20)))


@pytest.mark.parametrize(
    ("mask", "area"),
    [
        (with_clear(WHITE_ON_BLACK, (0, 0, 30, 1)), (20, 40, 100, 120)),
        (with_clear(WHITE_ON_BLACK, (0, 0, 8, 8)), (20, 40, 100, 120)),
        (with_clear(WHITE_ON_BLACK, (0, 0, 120, 30)), (0, 0, 120, 30)),
        (with_clear(SCENE, (50, 50, 56, 56)), (50, 50, 56, 56)),
        (with_clear(PAGE, (50, 50, 58, 58)), (50, 50, 58, 58)),
    ],
    ids=["a stray line", "a corner", "a real clear area", "a small hole in the photo", "a small hole in a page"],
)
def test_white_and_transparent_are_told_apart_by_which_marks_a_real_area(mask, area):
    assert mask_for(encoded(SCENE), mask)[1] == area
