"""When a log begins and ends, whatever a few mistyped dates and placeholders say."""

import numpy as np
import pandas as pd

DAY = 86_400 * 10**6  # in microseconds, as all times are
# A few rows are strays if a gap of this many days parts them from the rest.
LEAST_GAP = 60
# No log pauses this long, so what lies beyond is a placeholder, such as 1970 or 9999.
IMPOSSIBLE_GAP = 20 * 365


def few(rows: int) -> int:
    """How many of a log's rows may have a wrong time: one in a thousand, or more in a small log."""
    return max(rows // 1000, min(rows // 100, 10))


def span(times: np.ndarray) -> tuple[int, int]:
    """The first and the last time, but for the few rows at either end."""
    ends = [few(len(times)), len(times) - 1 - few(len(times))]
    first, last = np.partition(times, ends)[ends]
    return int(first), int(last)


def strays(times: np.ndarray, earlier: np.ndarray | None = None) -> np.ndarray:
    """Whether each time lies far outside its log, which also holds the `earlier` times if it is a slice."""
    own_days = times // DAY
    every_day = own_days if earlier is None else np.concatenate([earlier // DAY, own_days])
    rows_by_day = pd.Series(every_day).value_counts().sort_index()
    days, rows = rows_by_day.index.to_numpy(), rows_by_day.to_numpy()
    if np.diff(days).max(initial=0) <= LEAST_GAP:
        return np.zeros(len(times), bool)
    first = -_last_usual_day(-days[::-1], rows[::-1], -own_days)
    last = _last_usual_day(days, rows, own_days)
    return (own_days < first) | (own_days > last)


def _last_usual_day(days: np.ndarray, rows: np.ndarray, own_days: np.ndarray) -> int:
    """The day before the first gap that only strays follow. `rows` counts each of the ascending `days`."""
    total, gaps = rows.sum(), np.diff(days)
    rows_up_to = np.cumsum(rows)
    rows_before, rows_after = rows_up_to[:-1], total - rows_up_to[:-1]
    # Where a log is thin, long gaps are usual: compare each with the days that the rows just before it took.
    nearby = np.searchsorted(rows_up_to, rows_before - max(total // 20, 20), side="right")
    is_unusual = gaps > np.maximum(LEAST_GAP, days[:-1] - days[nearby])
    # A slice that comes after a pause is no mistake, however small it is beside the log.
    follows_the_slice = days[:-1] >= np.quantile(own_days, 0.9, method="lower")
    mistyped = is_unusual & follows_the_slice & (rows_after <= few(total))

    days_before = np.arange(1, len(days))
    is_minority = (rows_after < rows_before) & (len(days) - days_before <= days_before)
    placeholders = (gaps > IMPOSSIBLE_GAP) & is_minority
    return int(days[:-1][mistyped | placeholders].min(initial=days[-1]))


def describe_span(times: np.ndarray) -> str:
    """A sentence for a log's summary."""
    first, last = np.datetime_as_string(np.array([times.min(), times.max()], "datetime64[us]"), "m")
    return f"Times run from {first.replace('T', ' ')} to {last.replace('T', ' ')} UTC."
