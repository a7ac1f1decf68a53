"""Everything that needs Pillow."""

from agnes_mcp.imaging.chunks import stripped
from agnes_mcp.imaging.decoding import Decoded, Facts, Picture, decode, has_transparency, identify, pixels_of, verify
from agnes_mcp.imaging.encoding import cover, encode, encode_within, scaled
from agnes_mcp.imaging.masks import fitted_mask
from agnes_mcp.imaging.previews import contact_sheet, preview, within
from agnes_mcp.imaging.provenance import Label, labelled_if_bare

__all__ = [
    "Decoded",
    "Facts",
    "Label",
    "Picture",
    "contact_sheet",
    "cover",
    "decode",
    "encode",
    "encode_within",
    "fitted_mask",
    "has_transparency",
    "identify",
    "labelled_if_bare",
    "pixels_of",
    "preview",
    "scaled",
    "stripped",
    "verify",
    "within",
]
