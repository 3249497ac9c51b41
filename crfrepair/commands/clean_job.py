"""The work of `crfrepair clean` on one input: the cleaned transcript and its exports."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain
from pathlib import PurePath
from typing import NamedTuple

from crfrepair.cleaning.cleaner import Cleaner
from crfrepair.commands.files import get_display_name, open_input, read_input
from crfrepair.commands.options import MIN_PARALLEL_PARTS, resolve_language
from crfrepair.commands.parallel import map_parallel
from crfrepair.errors import InputError
from crfrepair.export import media
from crfrepair.formats.document import Document, RetimableDocument
from crfrepair.formats.registry import detect_format, read_document, read_parts
from crfrepair.transcript import Edit, Turn

TRANSCRIPT_OUTPUT = "output"
EXPORT_SUFFIXES = {
    "edits": ".edits.json",
    "review": ".html",
    "labels": ".labels.txt",
    "edl": ".edl",
    "ffmpeg": ".ffmpeg.txt",
    "ffmpeg_video": ".ffmpeg-video.txt",
    "srt": ".srt",
    "vtt": ".vtt",
}
"""For each export option, the suffix that is appended to the input's name in an output directory."""
CUT_LIST_EXPORTS = ("labels", "edl", "ffmpeg", "ffmpeg_video")


@dataclass
class Summary:
    """Counts for the summary line."""

    removed_words: Counter[str] = field(default_factory=Counter)
    """The number of removed words of each kind."""
    unresolved_count: int = 0

    def add(self, other: Summary) -> None:
        """Add the counts of `other` to this summary."""
        self.removed_words += other.removed_words
        self.unresolved_count += other.unresolved_count


class CleanResult(NamedTuple):
    """The result for an input, or for one part of a long text."""

    outputs: dict[str, bytes]
    """The content of each output, by option name."""
    summary: Summary
    cuts: Sequence[media.Cut] = ()
    """The time ranges to remove from the recording."""
    transcript_end: float = 0
    """The end time of the input's last word, in seconds."""


@dataclass(frozen=True)
class RecordingOptions:
    """The options of `clean` that concern the recording. Times are in seconds."""

    pad: float = 0
    max_pause: float | None = None
    render: bool = False
    """Whether --media-output was given."""
    mute: bool = False
    retime: bool = False
    frame_rate: Fraction | None = None
    duration: float | None = None
    clip_name: str | None = None


class _CountingEditProvider:
    """An `EditProvider` that counts the unresolved corrections in the turns that a document passes to it."""

    def __init__(self, cleaner: Cleaner) -> None:
        self._cleaner = cleaner
        self.level = cleaner.level
        self.keep: Collection[str] = cleaner.keep
        self.remove: Collection[str] = cleaner.remove
        self.unresolved_count = 0

    def edits(self, turns: Sequence[Turn]) -> list[Edit]:
        edits, unresolved_count = self._cleaner.find_edits(turns)
        self.unresolved_count += unresolved_count
        return edits


@dataclass(frozen=True)
class CleanJob:
    """The settings of one run of `clean`. It is pickled for worker processes."""

    edit_source: Cleaner | str
    """The cleaner that finds the edits, or the name of the edit list to apply."""
    format: str | None = None
    column: str | None = None
    encoding: str | None = None
    track_changes: bool = False
    exports: Sequence[str] = ()
    """Keys of `EXPORT_SUFFIXES`, and "diff"."""
    use_color: bool = False
    recording: RecordingOptions = RecordingOptions()

    @property
    def reads_whole_file(self) -> bool:
        """Whether an option needs the whole input at once."""
        return bool(self.exports) or self.recording.render or isinstance(self.edit_source, str)

    def clean_file(self, name: str, jobs: int = 1) -> Generator[CleanResult]:
        """Clean one input.

        Args:
            name: A path, or `-` for standard input.
            jobs: The number of processes for the parts of a long text.

        Yields:
            One result for each part of the input, in order.

        Raises:
            InputError: The input or the edit list is invalid.
            OSError: A file cannot be read.
        """
        display_name = get_display_name(name)
        try:
            if self.reads_whole_file:
                yield self._clean_whole_file(display_name, read_input(name))
                return
            assert isinstance(self.edit_source, Cleaner)
            with open_input(name) as file:
                parts = read_parts(file, display_name, self.format, self.column, self.encoding)
                cleaner, first_parts = resolve_language(self.edit_source, parts)
                clean_part = replace(self, edit_source=cleaner)._clean_part
                jobs = jobs if len(first_parts) >= MIN_PARALLEL_PARTS else 1
                with closing(map_parallel(clean_part, chain(first_parts, parts), jobs)) as results:
                    yield from results
        except InputError as error:
            raise InputError(error.cause, error.path or display_name, error.line) from None

    def _clean_part(self, document: Document) -> CleanResult:
        return self._render_transcript(document, *self._find_edits(document))

    def _find_edits(self, document: Document) -> tuple[list[Edit], int]:
        """Return the document's edits and its number of unresolved corrections."""
        assert isinstance(self.edit_source, Cleaner)
        provider = _CountingEditProvider(self.edit_source)
        return document.find_edits(provider), provider.unresolved_count

    def _render_transcript(
        self, document: Document, edits: Sequence[Edit], unresolved_count: int
    ) -> CleanResult:
        texts_by_kind = defaultdict[str, list[str]](list)
        for edit in edits:
            texts_by_kind[edit.kind].append(edit.text)
        word_counts = {kind: len(" ".join(texts).split()) for kind, texts in texts_by_kind.items()}
        summary = Summary(Counter(word_counts), unresolved_count)
        if not self.track_changes:
            return CleanResult({TRANSCRIPT_OUTPUT: document.render(edits)}, summary)
        from crfrepair.formats.docx import DocxDocument

        if not isinstance(document, DocxDocument):
            raise InputError("is not a DOCX file, which --track-changes requires")
        return CleanResult({TRANSCRIPT_OUTPUT: document.render(edits, tracked=True)}, summary)

    def _clean_whole_file(self, name: str, data: bytes) -> CleanResult:
        from crfrepair.export import edit_list, subtitles

        document = read_document(data, name, self.format, self.column, self.encoding)
        if isinstance(self.edit_source, str):
            list_data, list_name = read_input(self.edit_source), get_display_name(self.edit_source)
            edits, unresolved_count = edit_list.load_edits(list_data, list_name, document.turns, data), 0
        else:
            edits, unresolved_count = self._find_edits(document)
        outputs, summary, *_ = self._render_transcript(document, edits, unresolved_count)
        cuts = self._find_cuts(document, edits)
        map_time = media.Timeline(cuts if self.recording.retime else ()).map_time

        cues = []
        has_subtitles = "srt" in self.exports or "vtt" in self.exports
        if self.recording.retime or has_subtitles:
            input_format = detect_format(data, name, self.format)
            cleaned_document = read_document(
                outputs[TRANSCRIPT_OUTPUT], name, input_format, self.column, self.encoding
            )
            if has_subtitles:
                cues = subtitles.build_cues(cleaned_document.turns, map_time)
            if self.recording.retime and outputs[TRANSCRIPT_OUTPUT]:
                if not isinstance(cleaned_document, RetimableDocument):
                    raise InputError(f"the times in the format {input_format!r} cannot be rewritten")
                outputs[TRANSCRIPT_OUTPUT] = cleaned_document.retime(map_time)

        for export in self.exports:
            if export in CUT_LIST_EXPORTS:
                text = self._format_cut_list(export, document, cuts, name)
            elif export in ("srt", "vtt"):
                text = subtitles.format_srt(cues) if export == "srt" else subtitles.format_vtt(cues)
            else:
                text = self._format_review(export, document, edits, name, data, unresolved_count)
            outputs[export] = text.encode(errors="backslashreplace")
        word_ends = (timing.end_time for turn in document.turns for timing in turn.timings if timing.exact)
        return CleanResult(outputs, summary, cuts, max(word_ends, default=0))

    def _find_cuts(self, document: Document, edits: Sequence[Edit]) -> list[media.Cut]:
        """Return the one list of cuts that the recording, the cut lists and the new times all follow."""
        from crfrepair.export.cut_lists import snap_to_frames

        options = self.recording
        if options.render and not options.mute:
            cuts = media.find_cuts(document.turns, edits, options.pad, media.NATURAL_PAUSE_SECONDS)
            cuts = media.reserve_crossfades(cuts)
        elif options.render or any(export in CUT_LIST_EXPORTS for export in self.exports):
            cuts = media.find_cuts(document.turns, edits, options.pad)
        else:
            return []
        if options.max_pause is not None:
            cuts = media.shorten_pauses(document.turns, edits, cuts, options.max_pause)
        if options.retime and options.frame_rate and "edl" in self.exports:
            cuts = snap_to_frames(cuts, options.frame_rate)
        return cuts

    def _format_cut_list(self, export: str, document: Document, cuts: Sequence[media.Cut], name: str) -> str:
        from crfrepair.export.cut_lists import format_audacity_labels, format_edl
        from crfrepair.export.filter_graph import format_ffmpeg_script

        if export == "labels":
            return format_audacity_labels(cuts)
        if export == "edl":
            options = self.recording
            assert options.frame_rate
            end_times = (timing.end_time for turn in document.turns for timing in turn.timings)
            duration = options.duration or max(end_times, default=0)
            return format_edl(cuts, duration, options.frame_rate, options.clip_name or PurePath(name).stem)
        return format_ffmpeg_script(cuts, video=export == "ffmpeg_video")

    def _format_review(
        self,
        export: str,
        document: Document,
        edits: Sequence[Edit],
        name: str,
        data: bytes,
        unresolved_count: int,
    ) -> str:
        from crfrepair.export.diff import format_diff
        from crfrepair.export.edit_list import dump_edits, serialize_edits
        from crfrepair.export.review_html import render_review_page

        if export == "diff":
            return "".join(format_diff(document, edits, self.use_color))
        edit_list = serialize_edits(edits, document.turns, data, name)
        if export == "edits":
            return dump_edits(edit_list)
        # The page needs a second pass to locate unresolved corrections, which is skipped if there are none.
        cleaner = self.edit_source if unresolved_count and isinstance(self.edit_source, Cleaner) else None
        return render_review_page(document, edits, edit_list, self._format_apply_command(name), cleaner)

    def _format_apply_command(self, name: str) -> str:
        """Return the shell command that applies a reviewed `NAME.edits.json` in the input's directory."""
        path = PurePath(name)
        file_names = path.name, f"{path.name}.edits.json", f"{path.stem}.clean{path.suffix}"
        source, edit_list, output = (f"./{file}" if file.startswith("-") else file for file in file_names)
        arguments = ["crfrepair", "clean", source, "--apply", edit_list, "-o", output]
        reader_options = {"--format": self.format, "--column": self.column, "--encoding": self.encoding}
        arguments += [f"{flag}={value}" for flag, value in reader_options.items() if value]
        return shlex.join([*arguments, "--track-changes"] if self.track_changes else arguments)
