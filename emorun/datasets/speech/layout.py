"""Which directory level of a corpus names the speakers, and which the labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NoReturn

from emorun.core.errors import InputError, format_names

_LABEL_WORDS = (
    "anger|angry|ang|rage|annoyed|irritation|frustrat(ed|ion)|fru|contempt|disgust(ed)?|dis|fear(ful)?|fea|"
    "afraid|scared|panic|anxi(ety|ous)|sad(ness)?|despair|happy|happiness|hap|joy(ful)?|amus(ed|ement)|"
    "excite(d|ment)|exc|pride|relief|surprised?|neutral|neu|calm|relaxed|tense|bored(om)?|sleep(y|iness)|"
    "stress(ed)?|baseline|rest|positive|negative|pos|neg|high|low|arousal|valence|depress(ed|ion)|healthy|"
    "controls?|patients?|(class|label|emotion)[a-z]?|wut|ärger|angst|ekel|freude|trauer|langeweile"
)
_PARTITION_WORD = "train(?!e[er])|dev|e?val|test"
_NUMBER = r"[-_ ]?\d+"
# A level has the first kind whose pattern matches most of its names. The keys appear in messages.
_KIND_PATTERNS = {
    "partitions": r"(train(ing)?|dev(el(opment)?)?|val(id(ation)?)?|test(ing)?|eval(uation)?|held[-_ ]?out)"
    rf"([-_ ]?(set|data|split|audio|wav|clean|other))?({_NUMBER})?|(fold|split|part(ition)?){_NUMBER}",
    "sessions": rf"(ses(s|sion)?|day|week|visit|take|run|block|batch|sentence){_NUMBER}|\d{{4}}-\d\d-\d\d",
    "groups of speakers": r"(fe)?males?|(wo)?m[ae]n|[fm]|adults?|child(ren)?",
    "file types": r"(audio|video|wav|wave|flac|mp3|mp4|clip|file|recording|sound|data(set)?)s?"
    r"([-_ ]?(wav|mp3|files|data|\d+k))?|corpus|speech|raw",
    "speakers": rf"(spk|spkr|speaker|talker|sub(j|ject)?|participant|actor|person|user|vp|[spfm]){_NUMBER}.*",
    "labels": rf"(.*[\W\d_])?({_LABEL_WORDS})([\W\d_].*)?",
    "numbers": r"\d+",
}
_UNKNOWN = "unknown"
# More directories than this, and more than there are above them, are more likely speakers than classes.
_MAX_UNKNOWN_CLASSES = 8


@dataclass(frozen=True)
class _Level:
    depth: int
    names: tuple[str, ...]
    kind: str

    def format_names(self) -> str:
        return format_names((f"{name}/" for name in self.names), 3)


@dataclass(frozen=True)
class Layout:
    description: str
    pattern: str  # with the groups `speaker` and, unless an annotation gives it, `label`
    notes: tuple[str, ...]


def infer_layout(file_names: Sequence[str], has_labels: bool, source: Path) -> Layout:
    """Return the layout of the relative POSIX paths `file_names`, or refuse one that leaves it open."""
    directories = [PurePosixPath(name).parent.parts for name in file_names]
    levels = _list_levels(directories)
    try:
        if has_labels:
            roles = _find_speakers_and_labels(levels, directories)
        elif all(level.kind == "file types" for level in levels):
            prefix = "[^/]+/" * len(levels)
            return Layout(
                "the layout speaker/file or speaker.wav", rf"^{prefix}(?P<speaker>[^/]+)(/|\.\w+$)", ()
            )
        else:
            roles = {_find_speakers(levels, None).depth: "speaker"}
    except _LayoutError as error:
        columns = "file, speaker and label" if has_labels else "file and speaker"
        raise InputError(
            f"{source}: the layout of paths such as {file_names[0]} cannot be read: {error}. Set "
            f"audio.filename_pattern, or pass a manifest with the columns {columns}."
        ) from None
    parts = [roles.get(depth) for depth in range(max(roles) + 1)]
    pattern = "".join(f"(?P<{role}>[^/]+)/" if role else "[^/]+/" for role in parts)
    if parts == ["speaker"]:
        pattern = r"(?P<speaker>[^/]+)(/|\.\w+$)"
    notes = tuple(
        f"The partitions {level.format_names()} were pooled, and cross-validation made its own folds."
        for level in levels
        if level.kind == "partitions"
    )
    return Layout(f"the layout {'/'.join(role or '*' for role in parts)}/file", f"^{pattern}", notes)


class _LayoutError(Exception):
    """The cause, as a clause."""


def _list_levels(directories: Sequence[tuple[str, ...]]) -> list[_Level]:
    """Return the levels that most files have."""
    levels = []
    for depth in range(sorted(map(len, directories))[len(directories) // 2]):
        names = tuple(
            {parts[depth].casefold(): parts[depth] for parts in directories if len(parts) > depth}.values()
        )
        levels.append(_Level(depth, names, _classify_names(names)))
    return levels


def _are_partitions(names: Sequence[str]) -> bool:
    """Whether `names` are such as train_clips and TestClips: each holds another partition's word."""
    words = [re.search(_PARTITION_WORD, name, re.IGNORECASE) for name in names]
    distinct_words = {word[0].casefold() for word in words if word}
    return "train" in distinct_words and len(distinct_words) == len(names) > 1


def _classify_names(names: Sequence[str]) -> str:
    if _are_partitions(names):
        return "partitions"
    for kind, pattern in _KIND_PATTERNS.items():
        if 2 * sum(bool(re.fullmatch(pattern, name.strip(), re.IGNORECASE)) for name in names) > len(names):
            return kind
    return _UNKNOWN


def _select_levels(levels: Sequence[_Level], *kinds: str) -> list[_Level]:
    return [level for level in levels if level.kind in kinds]


def _find_speakers_and_labels(levels: list[_Level], directories: Sequence[tuple[str, ...]]) -> dict[int, str]:
    """Return the role of two depths."""
    open_levels = _select_levels(levels, "numbers", _UNKNOWN)
    if named_levels := _select_levels(levels, "labels"):
        labels = named_levels[0]
        speakers = _find_speakers(levels, labels)
        others = [level for level in named_levels[1:] if len(level.names) > 1]
        if others and (speakers.depth, labels.depth) != (0, 1):
            raise _LayoutError(f"either {labels.format_names()} or {others[0].format_names()} may be labels")
    elif named_levels := _select_levels(levels, "speakers"):
        speakers = named_levels[0]
        # The first level below the speakers or, failing that, the last one above them.
        candidates = [level for level in open_levels if level.depth > speakers.depth] or open_levels[::-1]
        labels = candidates[0] if candidates else _refuse_missing("labels", levels)
    else:
        while len(open_levels) > 2 and len(open_levels[0].names) == 1 and open_levels[0].kind == _UNKNOWN:
            del open_levels[0]  # the name of the corpus
        if len(open_levels) < 2:
            _refuse_missing("speakers, or none the labels", levels)
        speakers, labels = open_levels[:2]
        _check_order(speakers, labels, directories)
    return {speakers.depth: "speaker", labels.depth: "label"}


def _find_speakers(levels: list[_Level], labels: _Level | None) -> _Level:
    if named_levels := _select_levels(levels, "speakers"):
        return named_levels[0]
    candidates = _select_levels(levels, "numbers", _UNKNOWN) or _refuse_missing("speakers", levels)
    # A single name is the corpus or, if it is a number or nothing else varies, the only speaker.
    speakers = next(
        (item for item in candidates if len(item.names) > 1 or item.kind == "numbers"), candidates[-1]
    )
    if labels and candidates[0].depth < labels.depth < speakers.depth:
        raise _LayoutError(
            f"either {candidates[0].format_names()} or {speakers.format_names()} may be speakers"
        )
    others = [item for item in candidates if item.depth > speakers.depth and len(item.names) > 1]
    if labels and others and others[0].depth < labels.depth:
        raise _LayoutError(f"either {speakers.format_names()} or {others[0].format_names()} may be speakers")
    return speakers


def _check_order(speakers: _Level, labels: _Level, directories: Sequence[tuple[str, ...]]) -> None:
    """Refuse speaker/label where the names are unfamiliar, and the structure suggests label/speaker."""
    pairs = {
        (parts[speakers.depth].casefold(), parts[labels.depth].casefold())
        for parts in directories
        if len(parts) > labels.depth
    }
    is_nested = len(pairs) == len(labels.names) > len(speakers.names) > 1
    has_many_labels = len(labels.names) > max(len(speakers.names), _MAX_UNKNOWN_CLASSES)
    has_ids = all(name.isdecimal() and len(name) > 1 for name in labels.names)
    if is_nested or (speakers.kind == _UNKNOWN and (has_many_labels or has_ids)):
        raise _LayoutError(
            f"{labels.format_names()} look like speakers within the classes {speakers.format_names()}, "
            "but may be labels"
        )


def _refuse_missing(role: str, levels: Sequence[_Level]) -> NoReturn:
    known = [level for level in levels if level.kind not in ("numbers", _UNKNOWN)]
    details = "".join(f"; {level.format_names()} are {level.kind}" for level in known)
    raise _LayoutError(f"no directory names the {role}{details}")
