"""A language's filled pauses, editing terms and markers, from its pack or from a corpus's annotation."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from crfrepair.datasets.annotation import AnnotationRole, Utterance, strip_word
from crfrepair.detection.vocabulary import CueType
from crfrepair.errors import UsageError, UsageTypeError
from crfrepair.language.pack import has_pack, load_pack
from crfrepair.language.tokenizer import normalize_word
from crfrepair.training.vocabulary import get_pack_cues

# Each role's cue type, and the minimum count and fraction of a phrase's occurrences that have the role.
# A filled pause is removed wherever it occurs, so its fraction must be high.
_CRITERIA = {
    AnnotationRole.MARKER: (CueType.MARKER, 3, 0.2),
    AnnotationRole.EDITING: (CueType.EDITING, 2, 0.2),
    AnnotationRole.FILLER: (CueType.FILLER, 1, 0.8),
}


def find_cues(language: str, utterances: Sequence[Utterance], fillers: Iterable[str] = ()) -> dict[str, int]:
    """Return the cue type of each phrase, for `build_vocabulary`.

    Args:
        language: A language code or a pack file.
        utterances: The corpus, whose roles supply the cues if the language has no pack.
        fillers: Additional filled pauses.

    Raises:
        UsageError: `fillers` is a string, or one of them is not a single word.
    """
    if isinstance(fillers, str):
        raise UsageTypeError("fillers must be a list of words, not a string")
    user_fillers = {normalize_word(strip_word(word)): CueType.FILLER for word in fillers}
    if invalid := [word for word in user_fillers if not word or len(word.split()) > 1]:
        raise UsageError(f"a filler must be one word; got {invalid[0]!r}")
    return (
        get_pack_cues(load_pack(language)) if has_pack(language) else _find_marked_cues(utterances)
    ) | user_fillers


def get_fillers(cues: dict[str, int]) -> set[str]:
    """Return the filled pauses among `cues`."""
    return {word for word, cue in cues.items() if cue == CueType.FILLER}


def _find_marked_cues(utterances: Sequence[Utterance]) -> dict[str, int]:
    marked_counts: Counter[tuple[str, str]] = Counter()
    total_counts: Counter[str] = Counter()
    for utterance in utterances:
        forms = [normalize_word(strip_word(word)) for word in utterance.words]
        total_counts.update([*forms, *map(" ".join, pairwise(forms))])
        for role, run in groupby(zip(forms, utterance.roles, strict=True), lambda pair: pair[1]):
            if role in _CRITERIA:
                words = [form for form, _ in run if form]
                marked_counts.update(
                    (role, phrase)
                    for phrase in (words if role == AnnotationRole.FILLER else [" ".join(words)])
                )
    return {
        phrase: cue
        for role, (cue, min_count, min_fraction) in _CRITERIA.items()
        for (marked_as, phrase), count in marked_counts.items()
        if marked_as == role
        and count >= min_count
        and count >= min_fraction * total_counts[phrase] > 0
        and phrase
        if cue != CueType.FILLER or " " not in phrase
    }
