"""Days, weeks and months that are written like numbers: 20231231, 202352, 2023-W52."""

import re

import pandas as pd

YEAR = r"(?:19|20)[0-9]{2}"
COMPACT_DATE = rf"{YEAR}[01][0-9][0-3][0-9]"
COMPACT_PERIOD = rf"{YEAR}[0-5][0-9]"
MARKED_WEEK = rf"{YEAR}[- ]?[Ww][0-9]{{1,2}}"
NUMBERED_PERIOD = rf"{COMPACT_PERIOD}|{YEAR}[-/_ ][0-9]{{1,2}}"
WEEK_HEADER = r"(?i)week|wk|mmwr|semana|semaine|woche"
MONTH_HEADER = r"(?i)month|yyyymm"


def period_of(text: pd.Series, header: str, is_time: bool) -> str:
    """ "day", "week", "month", "week or month" if nothing shows which, or "" for none of them."""

    def mostly(pattern: str) -> bool:
        return text.str.fullmatch(pattern).mean() > 0.5

    if mostly(MARKED_WEEK):
        return "week"
    if mostly(COMPACT_DATE):
        return "day"
    if not mostly(NUMBERED_PERIOD):
        return ""
    if re.search(WEEK_HEADER, header):
        return "week"
    if re.search(MONTH_HEADER, header):
        return "month"
    return "week or month" if is_time and mostly(COMPACT_PERIOD) else ""


def period_starts(text: pd.Series, period: str) -> pd.Series:
    """The first day of each, and null where a cell is no such period."""
    if period == "day":
        whole = text.where(text.str.fullmatch(COMPACT_DATE))
        return pd.to_datetime(whole, format="%Y%m%d", errors="coerce")
    parts = text.str.extract(rf"^({YEAR})[-/_ ]?[Ww]?([0-9]{{1,2}})$")
    if period == "month":
        return pd.to_datetime(parts[0] + "-" + parts[1], format="%Y-%m", errors="coerce")
    # ISO and MMWR put week 53 in different years. The one that fits leaves no false gap.
    calendars = [_week_starts(parts[0], parts[1].astype(float), day) for day in (0, 6)]
    return min(calendars, key=lambda days: (days.isna().sum(), days.max() - days.min()))


def _week_starts(year: pd.Series, week: pd.Series, first_weekday: int) -> pd.Series:
    """Week 1 holds 4 January, and a week belongs to the year of its middle day."""
    fourth = pd.to_datetime(year + "-01-04", format="%Y-%m-%d")
    days = 7 * (week - 1) - (fourth.dt.day_of_week - first_weekday) % 7
    starts = fourth + pd.to_timedelta(days, unit="D")
    return starts.where((starts + pd.Timedelta(days=3)).dt.year == fourth.dt.year)
