"""The moments that bound a search."""

import re
import unicodedata
from datetime import datetime, timedelta

from agnes_mcp.errors import Refusal, quoted

_DAYS_AGO = {"today": 0, "yesterday": 1, "今天": 0, "昨天": 1}
_AGE = re.compile(r"([0-9]{1,6}) ?(min|h|d|w)(?:utes?|ours?|ays?|eeks?|s)?(?: ago)?")
_UNITS = {"min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.年]([0-9]{1,2})[-/.月]([0-9]{1,2})日?(.*)")


def moment(name: str, text: str, now: datetime, *, end_of_day: bool) -> float:
    """A timestamp. A whole day means its start, or with `end_of_day` its end. `now` is local and naive."""
    plain = unicodedata.normalize("NFKC", text).strip().lower()
    whole_day = timedelta(days=end_of_day)
    try:
        if plain in _DAYS_AGO:
            midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
            return (midnight - timedelta(days=_DAYS_AGO[plain]) + whole_day).timestamp()
        if age := _AGE.fullmatch(plain):
            return now.timestamp() - timedelta(**{_UNITS[age[2]]: int(age[1])}).total_seconds()
        if date := _YEAR_FIRST.fullmatch(plain):
            found = datetime.fromisoformat(f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{date[4].upper()}")
            return (found if date[4] else found + whole_day).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    ambiguous = re.fullmatch(r"\d{1,2}[-/.]\d{1,2}([-/.]\d{2,4})?|\d+ ?m", plain)
    raise Refusal(
        f"{name} {quoted(text)} is {'ambiguous' if ambiguous else 'not understood'}. "
        "Write 2026-12-31, 2026-12-31T09:30, today, yesterday, or an age such as 30min, 12h, 7d or 2w."
    )
