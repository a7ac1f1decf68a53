"""Everything that needs Pillow or OpenCV. The modules that need OpenCV are imported only where they are used."""

from agnes_mcp.imaging import masks, regions
from agnes_mcp.imaging.chunks import stripped, with_dpi
from agnes_mcp.imaging.comparing import is_blank, look_alike
from agnes_mcp.imaging.decoding import (
    MAX_PIXELS,
    Decoded,
    ImageInfo,
    Picture,
    frames_of,
    has_transparency,
    identify,
    pages_of,
    pixels_of,
    verify,
)
from agnes_mcp.imaging.encoding import (
    encode,
    encode_faithfully,
    encode_within,
    icon,
    saved,
    scaled,
    with_only_its_label,
)
from agnes_mcp.imaging.framing import contained, frame, keeping, padded, shown, stretched, turned
from agnes_mcp.imaging.previews import EDGE as PREVIEW_EDGE
from agnes_mcp.imaging.previews import contact_sheet, overview_of_pages, preview, stand_in, within
from agnes_mcp.imaging.provenance import Provenance, has_only_signed_labels
from agnes_mcp.imaging.reading import decode, upright_info
from agnes_mcp.imaging.subject import Subject, find_subject
from agnes_mcp.imaging.transparency import colour_of, is_cut_out, key_shares, on_background, sides_reached, subject_of
