"""Inline markup in a transcript: formatting tags, character references, placeholders and sound tags.

Formatting (`<i>`, a bracketed timestamp) is masked, and so invisible to detection. A placeholder (`[NAME]`,
`<PERSON>`, `[inaudible]`, inline code, a single emphasised word) stands for speech and is one token. A sound
tag (`[MUSIC]`, `(coughs)`) is masked unless it is to be deleted, in which case it is a token.
"""

import html
import re
from collections.abc import Callable

from crfrepair.transcript import MASK

PLACEHOLDER_SPACE = "\x1f"
"""Replaces each space inside a placeholder, so that splitting on spaces keeps the placeholder whole."""

# Recognisers write sound tags in English whatever the spoken language, so the list is not part of a pack.
_SOUND_WORD = (
    r"(?:laugh|chuckl|giggl|cough|sigh|sneez|sniff|sniffl|gasp|groan|grunt|yawn|sobb|scream|whistl|inhal|exhal"
    r"|breath|cheer|clapp|applaud|beep|buzz|click|bark|knock|rustl|scoff|hiccup|humm)(?:e?s|e|ing)?"
    r"|laughter|applause|music|noises?|silence|sil|static|blank_audio|no_speech|pause|throat|lipsmack|vocalsound"
    r"|claps|sobs|crying|rings|ringing|slams|chimes|typing|footsteps|chatter|(?<=music.)play(?:s|ing)"
    r"|risas?|ríen?|aplausos?|música|tos|tose|suspir[oa]s?|ruidos?|silencio|pausa|carraspe[oa]"
    r"|rires?|applaudissements|musique|toux|tousse|soupirs?|bruits?"
    r"|lach(?:t|en)|gelächter|applaus|beifall|musik|huste[nt]|seufzt|räuspert|geräusche?|stille"
)
_SOUND_MODIFIER = r"(?!(?:the|an?|no|not|of|for|with|sin)\b)[^\W\d_]{1,20}[ _\x1f-]"
SOUND_TAG = (
    rf"[\[<(][ \x1f]?(?i:(?:{_SOUND_MODIFIER}){{0,2}}(?:{_SOUND_WORD})(?:[ \x1f][a-z]{{2,20}}ly)?)"
    r"[ \x1f.]?[\]>)]"
)

CHARACTER_REFERENCE = r"&(?:#[0-9]{2,6}|#[xX][0-9a-fA-F]{2,5}|[A-Za-z]{2,8});"
PLACEHOLDER = (
    r"\[[^\[\]\n\0]{1,200}\]|<[^\s<>\0][^<>\n\0]{0,200}>|`[^`\n\0]{1,500}`"
    r"|\*{1,3}[^\s*\0]{1,40}\*{1,3}"
    r"|\((?i:inaudible|unintelligible|indistinct|crosstalk)\)"
)
"""Pattern for a placeholder, in text that `mask_formatting` has processed."""

# The patterns are compiled on first use, through the cache of `re`: most texts have no markup.
_FORMATTING = (
    rf"\[(?=[^\]]{{0,40}}[:{MASK}])[\d:.,>\- {MASK}]{{1,40}}\]|\[\]"  # timestamp
    r"|<(?:[/!?\d][^<>\n\0]{0,200}"  # closing tag, comment or timestamp
    r"|[^\s<>\0][^<>\n\0=]{0,200}(?:=[^<>\n\0]{0,200}|/)"  # tag with attributes, or an empty element
    r"|(?i:[bciupsv]|br|em|strong|span|font|lang|ruby|rt|sub|sup|mark|div)(?:[. ][^<>\n\0]{0,200})?)>"
    r"|<(\w{1,20})>(?=[^<\0]{0,500}</\1>)"  # any other tag that is closed
)


def mask_formatting(text: str, select_sound_tag: Callable[[str], bool] | None = None) -> str:
    """Return `text`, at the same length, with formatting tags, timestamps and sound tags replaced by `MASK`.

    A sound tag for which `select_sound_tag` returns True is not masked.
    A character reference is kept inside a word, becomes a run of hyphens or periods if it encodes a dash or
    an ellipsis, and is masked otherwise.
    """
    if "[" in text or "<" in text:
        text = _substitute(_FORMATTING, "[<", lambda tag: MASK * len(tag), text)
    if "[" in text or "<" in text or "(" in text:
        is_selected = select_sound_tag or (lambda tag: False)
        text = _substitute(SOUND_TAG, "[<(", lambda tag: tag if is_selected(tag) else MASK * len(tag), text)
    return re.sub(CHARACTER_REFERENCE, _replace_reference, text) if "&" in text else text


def _replace_reference(match: re.Match[str]) -> str:
    reference, character = match[0], html.unescape(match[0])
    start, end = match.span()
    is_inside_word = match.string[start - 1 : start].isalnum() and match.string[end : end + 1].isalnum()
    if character.isalpha() or (character in "'’" and is_inside_word):
        return reference
    return {"—": "-", "–": "-", "…": "."}.get(character, MASK) * len(reference)


def protect_placeholder_spaces(text: str) -> str:
    """Return `text` with `PLACEHOLDER_SPACE` for each space inside a placeholder or sound tag."""
    if "[" in text or "<" in text or "`" in text or "(" in text:
        pattern = f"{PLACEHOLDER}|{SOUND_TAG}"
        return _substitute(pattern, "[<`(*", lambda tag: tag.replace(" ", PLACEHOLDER_SPACE), text)
    return text


def _substitute(pattern: str, openers: str, replace_tag: Callable[[str], str], text: str) -> str:
    """Like `re.sub`, for a `pattern` whose matches all start with one of the characters in `openers`.

    Searching for each opener is about twenty times faster than trying `pattern` at every offset.
    """
    offsets = []
    for opener in openers:
        offset = -1
        while (offset := text.find(opener, offset + 1)) >= 0:
            offsets.append(offset)
    match_at = re.compile(pattern).match
    pieces: list[str] = []
    copied_end = 0
    for offset in sorted(offsets):
        if offset >= copied_end and (match := match_at(text, offset)):
            pieces += text[copied_end:offset], replace_tag(match[0])
            copied_end = match.end()
    return "".join([*pieces, text[copied_end:]])


def is_sound_tag(placeholder: str) -> bool:
    """Return whether `placeholder` describes a sound, as `[MUSIC]` does, rather than stands for speech."""
    return re.fullmatch(SOUND_TAG, placeholder) is not None
