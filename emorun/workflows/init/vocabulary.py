"""The column names and cell values by which `init` recognises a column's role."""

import re
from collections.abc import Sequence

from emorun.readers.tables.cells import normalize_text

# Words that qualify a column name without changing its role, as in `subject_id` or `film no`.
_QUALIFIERS = "id|nr|no|num|number|nummer|code|name|index|idx|type"


class Vocabulary:
    """Matches names that consist of `words` and qualifiers, in any letter case and with any separators."""

    def __init__(self, words: str, qualifiers: str = _QUALIFIERS) -> None:
        self.words = words.split()
        terms = "|".join(self.words)
        self._pattern = re.compile(rf"(?:{qualifiers})?(?:{terms}){{1,2}}s?(?:{qualifiers}){{0,2}}")

    def match_name(self, name: str) -> bool:
        """Whether `name` matches; a unit in brackets is ignored."""
        text = re.sub(r"[(\[][^()\[\]]*[)\]]$|[\W_]", "", normalize_text(name))
        return bool(self._pattern.fullmatch(text))

    def match_values(self, values: Sequence[str]) -> bool:
        """Whether at least half of the distinct `values`, and at least two, match."""
        count = sum(map(self.match_name, values))
        return count >= 2 and 2 * count >= len(values)


SUBJECT = Vocabulary(
    "subject subj sbj sub participant participante pid sid vp vpn ppn ppt proband versuchsperson teilnehmer "
    "sujet sujeto soggetto proefpersoon speaker actor person patient respondent user volunteer"
)
IDENTIFIER = Vocabulary("id pp part case code")
LABEL = Vocabulary("emotion émotion emoción emo label class klasse target affect")
CONDITION = Vocabulary("condition cond bedingung condición category kategorie state mood expression")
GROUP = Vocabulary("group gruppe task treatment diagnosis")
RATING = Vocabulary(
    "valence arousal dominance liking familiarity pleasantness valenz erregung rating stress",
    qualifiers="sam|self|selfreport|selfreported|rated|mean|score|level",
)
STIMULUS_SET = Vocabulary("stimulusset stimset filmset videoset clipset pictureset set")
STIMULUS = Vocabulary(
    "stimulus stimuli stim film video clip movie picture image song music sound item sentence reiz bild"
)
TRIAL = Vocabulary("trial durchgang essai")
BOOKKEEPING = Vocabulary(
    "id row time timestamp date onset offset start end order session block run window epoch segment frame "
    "repetition interval phase",
    qualifiers=f"{_QUALIFIERS}|ms|sec|trial|film|video|stimulus",
)
DEMOGRAPHIC = Vocabulary("age sex gender alter geschlecht")
EMOTION = Vocabulary(
    "fear fearful afraid scary scared threat sad sadness neutral happy happiness joy anger angry disgust "
    "disgusted surprise surprised amusing amusement amused boring bored boredom calm relaxed relax stress "
    "anxiety anxious contempt tenderness excited positive negative pleasant unpleasant pos neg neu "
    "angst furcht trauer freude ärger wut ekel positiv negativ",
    qualifiers="",
)
SUBJECT_VALUE_PATTERN = re.compile(r"(s|p|vp|pp|sub|subj|subject|participant)[-_ ]?\d+", re.IGNORECASE)

# Names that identify the header row, and the worksheet.
HEADER_NAMES = [
    word for vocabulary in (SUBJECT, IDENTIFIER, LABEL, CONDITION, STIMULUS) for word in vocabulary.words
]

_NON_FEATURES = {
    "its name suggests a self-report rating": [RATING],
    "its name suggests a label": [LABEL, CONDITION, GROUP],
    "its name suggests an id, a time or an order": [SUBJECT, STIMULUS_SET, STIMULUS, TRIAL, BOOKKEEPING],
    "its name suggests a demographic variable": [DEMOGRAPHIC],
}


def find_non_feature_reason(name: str) -> str | None:
    """Return why a column of this `name` is not a measured response, or None."""
    for reason, vocabularies in _NON_FEATURES.items():
        if any(vocabulary.match_name(name) for vocabulary in vocabularies):
            return reason
    return None
