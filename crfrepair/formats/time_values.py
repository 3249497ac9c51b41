"""Times as JSON and tables spell them, read and written back in the same notation."""

import re
from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crfrepair.formats.document import TimeMap
from crfrepair.formats.timestamps import parse_timestamp, retime_timestamp

Seconds = NDArray[np.float64]
"""NaN stands for an unknown time."""

MILLISECONDS = 1000
MAX_MEAN_WORD_SECONDS = 20
MAX_MEAN_SEGMENT_SECONDS = 200

_MAX_SECONDS = 1e15
_TOLERANCE = 1e-6
_ISO_DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_FRACTION = re.compile(r"([.,])(\d*)")


def parse_time(value: Any, units_per_second: int = 1) -> float | None:
    """Convert a time to seconds.

    Args:
        value: A number, a numeric string, `"1:02:03,5"`, an ISO 8601 duration (`"PT1M2.5S"`), or a Protocol
            Buffers duration (`"1.5s"`, `{"seconds": 1, "nanos": 500000000}`).
        units_per_second: The unit of a bare number. The other notations state their own.

    Returns:
        Seconds, or None if `value` is not a finite time.
    """
    try:
        if isinstance(value, dict):
            if not value.keys() <= {"seconds", "nanos"}:
                return None
            seconds = float(value.get("seconds", 0)) + float(value.get("nanos", 0)) / 1e9
        elif not isinstance(value, str):
            seconds = float(value) / units_per_second
        elif value.endswith("s"):
            seconds = float(value[:-1])
        elif ":" in value:
            seconds = parse_timestamp(value)
        elif duration := _ISO_DURATION.fullmatch(value):
            hours, minutes, seconds = map(float, duration.groups("0"))
            seconds += 3600 * hours + 60 * minutes
        else:
            seconds = float(value.replace(",", ".")) / units_per_second
    except TypeError, ValueError, OverflowError:
        return None
    return seconds if abs(seconds) <= _MAX_SECONDS else None


def parse_times(values: Sequence[Any], units_per_second: int = 1) -> Seconds:
    """Apply `parse_time` to each value."""
    try:
        if not isinstance(sample := next(filter(None, reversed(values)), None), str):
            times = np.fromiter(values, np.float64, len(values)) / units_per_second
        elif sample.endswith("s"):
            times = np.array([float(value.removesuffix("s")) if value else nan for value in values])
        else:  # `float` parses a string several times faster than NumPy does.
            times = (
                np.array([nan if value in (None, "") else float(value) for value in values])
                / units_per_second
            )
    except AttributeError, TypeError, ValueError, OverflowError:
        parsed = (parse_time(value, units_per_second) for value in values)
        return np.array([nan if time is None else time for time in parsed])
    times[np.abs(times) > _MAX_SECONDS] = nan
    return times


def to_optional_floats(times: Seconds) -> list[float | None]:
    """Convert an array of times to a list with None for each unknown time."""
    is_unknown = np.isnan(times)
    values: list[float | None] = (
        np.where(is_unknown, np.array(None), times) if is_unknown.any() else times
    ).tolist()
    return values


def infer_units_per_second(starts: Sequence[Any], ends: Sequence[Any], max_mean_seconds: float) -> int:
    """Distinguish milliseconds from seconds where a file does not state its unit.

    Returns:
        `MILLISECONDS` if all times are whole numbers and, read as seconds, the mean duration would exceed
        `max_mean_seconds`; otherwise 1.
    """
    sample_size = 1000
    times = np.array([parse_times(starts[:sample_size]), parse_times(ends[:sample_size])])  # (2, sample)
    times = times[:, ~np.isnan(times).any(axis=0)]
    total_duration = (times[1] - times[0]).sum()
    is_whole = (times == times.round()).all()
    return MILLISECONDS if is_whole and total_duration > max_mean_seconds * times.shape[1] else 1


def format_time(seconds: float, template: Any, units_per_second: int = 1) -> Any:
    """Write `seconds`, to the millisecond, in the notation and type of the valid time `template`."""
    seconds = round(seconds, 3)
    if isinstance(template, dict):
        whole_seconds, milliseconds = divmod(round(seconds * 1000), 1000)
        seconds_type = type(template.get("seconds", 0))
        return {"seconds": seconds_type(whole_seconds), "nanos": milliseconds * 1_000_000}
    number = seconds if units_per_second == 1 else round(seconds * units_per_second)
    if not isinstance(template, str):
        return int(number) if isinstance(template, int) and number.is_integer() else float(number)
    if template.endswith("s"):
        return _format_decimal(seconds, template) + "s"
    if ":" in template:
        return template.replace(template.strip(), retime_timestamp(template.strip(), lambda _: seconds))
    if template.startswith("PT"):
        minutes, remainder = divmod(round(seconds * 1000), 60_000)
        larger_units = zip(divmod(minutes, 60), "HM", strict=True)
        return f"PT{''.join(f'{value}{unit}' for value, unit in larger_units if value)}{remainder / 1000:g}S"
    return _format_decimal(number, template)


def _format_decimal(number: float, template: str) -> str:
    """Write `number` with the decimal separator of `template` and at least as many decimals."""
    fraction = _FRACTION.search(template)
    separator, min_decimals = (fraction[1], len(fraction[2])) if fraction else (".", 0)
    integer_part, _, decimals = f"{number:.3f}".partition(".")
    decimals = decimals.rstrip("0").ljust(min_decimals, "0")
    return integer_part + separator + decimals if decimals else integer_part


def retime_value(
    value: Any, map_time: TimeMap, units_per_second: int = 1, origin: float | None = None
) -> Any:
    """Pass a time through `map_time`, keeping its notation.

    Args:
        value: A value that `parse_time` reads. Any other value, or a negative time, is returned as it is.
        map_time: Maps old times to new ones, in seconds.
        units_per_second: The unit of a bare number.
        origin: For a duration or relative time, the old time in seconds from which it is measured.

    Returns:
        The new value; `value` itself if the time does not change.
    """
    time = parse_time(value, units_per_second)
    if time is None or time < 0 or isinstance(value, bool):
        return value
    new_time = map_time(time) if origin is None else map_time(origin + time) - map_time(origin)
    return value if abs(new_time - time) < _TOLERANCE else format_time(new_time, value, units_per_second)
