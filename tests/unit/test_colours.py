"""Ordinary pictures whose numbers do not mean 8 bits of sRGB."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from agnes_mcp import imaging
from agnes_mcp.assets import inputs
from tests.support import pictures
from tests.support.pictures import SKY, near

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def middle(data):
    return imaging.decode(data).picture.getpixel((8, 8))


def flat(colour):
    return Image.new("RGB", (16, 16), colour)


def with_codes(avif, primaries, transfer):
    at = avif.index(b"colrnclx") + 8
    return avif[:at] + struct.pack(">HH", primaries, transfer) + avif[at + 4 :]


def red_and_blue_swapped():
    return SRGB.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def test_a_heic_goes_up_upright_and_without_its_location():
    data = pictures.phone_photo(kind="HEIC")
    sent = pictures.opened(inputs.prepare(data, imaging.decode(data), 10**7).data)
    assert sent.size == imaging.upright_info(data).pixels == (300, 400)
    assert near(sent.getpixel((290, 5)), SKY)
    assert dict(sent.getexif()) == {}


def test_a_heic_is_read_by_its_profile():
    assert near(middle(pictures.heic(flat((200, 40, 40)), icc_profile=red_and_blue_swapped())), (40, 40, 200))


def test_a_profile_is_judged_by_what_it_does_and_not_by_its_name():
    profile = red_and_blue_swapped()
    assert ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.profile_description.startswith("sRGB")
    assert near(middle(pictures.encoded(flat((200, 40, 40)), icc_profile=profile)), (40, 40, 200), 2)


def test_a_picture_in_real_srgb_is_left_as_it_is():
    assert not imaging.decode(pictures.encoded(flat((200, 40, 40)), icc_profile=SRGB)).altered


@pytest.mark.parametrize(
    ("stored", "primaries", "transfer"),
    [((234, 51, 35), 12, 13), ((136, 83, 56), 9, 16), ((181, 68, 33), 9, 18), ((255, 0, 0), 1, 13)],
    ids=["Display P3", "PQ", "HLG", "sRGB"],
)
def test_pure_red_in_an_avif_is_red(stored, primaries, transfer):
    avif = pictures.encoded(flat(stored), "AVIF", quality=100, subsampling="4:4:4")
    assert near(middle(with_codes(avif, primaries, transfer)), (250, 0, 0), 18)


@pytest.mark.parametrize(
    ("kind", "white"),
    [(np.int32, 2**31 - 1), (np.int32, 65535), (np.int32, 255), (np.float32, 1), (np.float32, 255), (np.uint16, 65535)],
)
def test_a_wide_grey_tiff_keeps_its_greys(kind, white):
    ramp = Image.fromarray(np.array([[0, white * 0.2, white * 0.8]]).astype(kind))
    assert near(imaging.decode(pictures.encoded(ramp, "TIFF")).picture.convert("L").tobytes(), (0, 51, 204), 1)


def test_an_unsigned_32_bit_tiff_keeps_its_light_greys():
    values = np.array([[0, 2**32 * 0.2, 2**32 * 0.8]]).astype(np.uint32)
    signed = pictures.encoded(Image.fromarray(values.view(np.int32)), "TIFF")
    sample_format = struct.pack("<HHI", 339, 3, 1)
    unsigned = signed.replace(sample_format + b"\2", sample_format + b"\1")
    assert near(imaging.decode(unsigned).picture.convert("L").tobytes(), (0, 51, 204), 1)


@pytest.mark.parametrize(("bits", "row"), [(2, b"\x60"), (4, b"\x12"), (8, b"\1\2"), (16, b"\0\1\0\2")])
def test_a_grey_pngs_colour_key_is_clear(bits, row):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 1, bits, 0, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + header + chunk(b"tRNS", b"\0\2") + chunk(b"IDAT", zlib.compress(b"\0" + row))
    assert imaging.decode(png + chunk(b"IEND", b"")).picture.getchannel("A").tobytes() == b"\xff\0"
