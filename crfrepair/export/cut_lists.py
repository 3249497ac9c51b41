"""Cut lists for audio and video editors: Audacity labels and CMX 3600 edit decision lists (EDLs)."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from crfrepair.export.media import Cut
from crfrepair.export.sanitizing import sanitize_line

_MAX_TITLE_LENGTH = 55
_FRAME_TOLERANCE = 1e-4  # Absorbs the floating-point error of a time that lies on a frame boundary.


def format_audacity_labels(cuts: Sequence[Cut]) -> str:
    """Return an Audacity label track with one label for each cut."""
    return "".join(f"{start:.6f}\t{end:.6f}\t{label}\n" for start, end, label in cuts)


def snap_to_frames(cuts: Sequence[Cut], frame_rate: Fraction) -> list[Cut]:
    """Shrink each cut to the whole frames that it contains, as an EDL does."""
    return [
        Cut(float(start_frame / frame_rate), float(end_frame / frame_rate), label)
        for start_frame, end_frame, label in _find_frame_ranges(cuts, frame_rate)
    ]


def format_edl(cuts: Sequence[Cut], duration: float, frame_rate: Fraction, clip_name: str) -> str:
    """Return an EDL that joins the segments between the cuts, in non-drop-frame timecode.

    Args:
        cuts: The time ranges to remove. Each shrinks to the whole frames that it contains.
        duration: The length of the recording in seconds.
        frame_rate: Frames per second.
        clip_name: The name of the source clip.
    """
    frame_count = math.ceil(duration * frame_rate - _FRAME_TOLERANCE)
    removed_ranges = [
        (start, end) for start, end, _ in _find_frame_ranges(cuts, frame_rate) if start < frame_count
    ]
    boundaries = pairwise([(0, 0), *removed_ranges, (frame_count, frame_count)])
    segments = [(start, end) for (_, start), (end, _) in boundaries if start < end]
    clip_name = sanitize_line(clip_name)
    lines = [f"TITLE: {clip_name[:_MAX_TITLE_LENGTH]} ({float(frame_rate):.5g} fps)", "FCM: NON-DROP FRAME"]
    record_start = 0
    for event_number, (source_start, source_end) in enumerate(segments, 1):
        record_end = record_start + source_end - source_start
        frames = source_start, source_end, record_start, record_end
        timecodes = " ".join(_format_timecode(frame, frame_rate) for frame in frames)
        lines += (
            "",
            f"{event_number:03}  AX       AA/V  C        {timecodes}",
            f"* FROM CLIP NAME: {clip_name}",
        )
        record_start = record_end
    return "\n".join(lines) + "\n"


def _find_frame_ranges(cuts: Sequence[Cut], frame_rate: Fraction) -> Iterator[tuple[int, int, str]]:
    """Yield the start frame, end frame and label of each cut that contains a whole frame."""
    for start, end, label in cuts:
        start_frame = math.ceil(start * frame_rate - _FRAME_TOLERANCE)
        end_frame = math.floor(end * frame_rate + _FRAME_TOLERANCE)
        if start_frame < end_frame:
            yield start_frame, end_frame, label


def _format_timecode(frame_index: int, frame_rate: Fraction) -> str:
    seconds, frame = divmod(frame_index, round(frame_rate))
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frame:02}"
