"""Everything that needs Pillow or OpenCV. The modules that need OpenCV are imported only where they are used."""

from agnes_mcp.imaging import masks, regions
from agnes_mcp.imaging.chunks import stripped
from agnes_mcp.imaging.comparing import look_alike
from agnes_mcp.imaging.decoding import (
    MAX_PIXELS,
    Decoded,
    ImageInfo,
    Picture,
    decode,
    has_transparency,
    identify,
    pixels_of,
    upright_info,
    verify,
)
from agnes_mcp.imaging.encoding import encode, encode_faithfully, encode_within, icon, saved, scaled
from agnes_mcp.imaging.framing import frame, padded, shown, stretched
from agnes_mcp.imaging.previews import contact_sheet, preview, within
from agnes_mcp.imaging.provenance import Provenance, with_provenance_if_bare
from agnes_mcp.imaging.transparency import colour_of, is_cut_out, key_shares, on_background, subject_of

__all__ = [
    "MAX_PIXELS",
    "Decoded",
    "ImageInfo",
    "Picture",
    "Provenance",
    "colour_of",
    "contact_sheet",
    "decode",
    "encode",
    "encode_faithfully",
    "encode_within",
    "frame",
    "has_transparency",
    "icon",
    "identify",
    "is_cut_out",
    "key_shares",
    "look_alike",
    "masks",
    "on_background",
    "padded",
    "pixels_of",
    "preview",
    "regions",
    "saved",
    "scaled",
    "shown",
    "stretched",
    "stripped",
    "subject_of",
    "upright_info",
    "verify",
    "with_provenance_if_bare",
    "within",
]
