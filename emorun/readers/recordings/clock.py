"""Unix times, dates and times of day, in seconds."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

# A smaller number of seconds, about three years, is an elapsed time.
MIN_UNIX_SECONDS = 1e8
DATE_PATTERN = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?[T ]+\d\d?:\d\d?")
TIME_OF_DAY_PATTERN = re.compile(r"(\d+):(\d+):(\d\d(?:[.,]\d+)?) ?([AaPp][Mm])?")
# A spreadsheet saves a time with a fraction of a second in this form, without its hour.
MINUTES_PATTERN = re.compile(r"\d+:\d\d[.,]\d+$")
COMPACT_DATE_PATTERN = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)([0-2]\d[0-5]\d[0-5]\d(?:\.\d+)?)$")
SECONDS_PER_DAY = 86_400

_UNIX_RANGE = (5e8, 5e9)  # s: 1985 to 2128
_ZONE_PATTERN = re.compile(r":[\d.,]+ ?(Z|UTC|[+-]\d\d(:?\d\d)?)$")
_SECONDS_PER_UNIT = {
    r"s|secs?|seconds?": 1.0,
    r"ms|m(illi)?sec(ond)?s?|millis": 1e-3,
    r"(u|micro|[^ -~]+)(s|sec(ond)?s?)|micros": 1e-6,
    r"n(ano)?(s|sec(ond)?s?)": 1e-9,
    r"min(ute)?s?": 60.0,
    r"hrs|hours?": 3600.0,
}


@dataclass(frozen=True)
class Clock:
    """The date and time of day at a signal's time 0."""

    seconds: float  # since 1970
    is_utc: bool  # otherwise it is local time in an unknown zone

    def advance(self, seconds: float) -> "Clock":
        return Clock(self.seconds + seconds, self.is_utc)


def find_time_scale(unit: str) -> float | None:
    """Return the seconds per `unit`, or None if it is no unit of time."""
    text = unit.strip().lower()
    return next((scale for pattern, scale in _SECONDS_PER_UNIT.items() if re.fullmatch(pattern, text)), None)


def find_unix_scale(value: float) -> float | None:
    """Return the seconds per unit if `value` is a Unix time in s, ms, µs or ns."""
    lower, upper = _UNIX_RANGE
    return next((scale for scale in (1.0, 1e-3, 1e-6, 1e-9) if lower <= value * scale < upper), None)


def parse_dates(texts: pd.Series, time_zone: str | None) -> tuple[np.ndarray, bool]:
    """Return the seconds since 1970 of year-first dates (NaN for other text), and whether they are in UTC.

    The first date decides whether they state a zone. If not, they are in `time_zone`.
    """
    first_text = str(next(iter(texts.dropna()), "")).strip()
    if COMPACT_DATE_PATTERN.match(first_text):
        texts = texts.astype(str).str.replace(COMPACT_DATE_PATTERN, r"\1T\2", regex=True)
    if "," in first_text or first_text.endswith("UTC"):
        texts = texts.str.replace(",", ".").str.replace("UTC", "Z")
    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    has_zone = bool(_ZONE_PATTERN.search(first_text))
    if time_zone and not has_zone:
        # In the hour that repeats when summer time ends, only the order of a series tells the offset.
        ambiguous = "infer" if len(texts) > 1 else "NaT"
        dates = dates.dt.tz_localize(None).dt.tz_localize(time_zone, ambiguous=ambiguous, nonexistent="NaT")
    seconds = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)
    return seconds.to_numpy(np.float64, copy=True), has_zone or bool(time_zone)


def parse_clock(text: str, time_zone: str | None) -> Clock | None:
    """Return the time in `text`, which has a year-first date and a time of day; otherwise None."""
    if not DATE_PATTERN.match(text.strip()):
        return None
    (seconds,), is_utc = parse_dates(pd.Series([text.strip()]), time_zone)
    return None if np.isnan(seconds) else Clock(float(seconds), is_utc)


def parse_times_of_day(texts: pd.Series) -> np.ndarray:
    """Return the seconds since the first midnight of each `h:mm:ss` or `mm:ss.f` in `texts`, or else NaN."""
    period = SECONDS_PER_DAY
    if MINUTES_PATTERN.match(next(iter(texts.dropna()), "").strip()):
        texts, period = texts.str.replace(r"^ *(\d+:[\d.,]+) *$", r"0:\1", regex=True), 3600
    parts = texts.str.extract(TIME_OF_DAY_PATTERN)
    hours, minutes = parts[0].to_numpy(np.float64), parts[1].to_numpy(np.float64)
    hours = np.where(parts[3].notna(), hours % 12 + 12 * parts[3].isin(["PM", "pm"]), hours)
    seconds = 3600 * hours + 60 * minutes + parts[2].str.replace(",", ".").to_numpy(np.float64)
    is_valid = ~np.isnan(seconds)
    starts_again = np.diff(seconds[is_valid], prepend=0) < -period / 2
    seconds[is_valid] += period * starts_again.cumsum()
    return seconds
