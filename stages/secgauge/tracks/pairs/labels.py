"""Reading a side's label, and noticing labels in a column that nothing reads."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from secgauge.core.validation import fold

_FAULTY = (
    "1 true t yes y on vulnerable vuln vul buggy bug faulty insecure unsafe bad positive "
    "tp truepositive fn falsenegative confirmed valid real accepted exploitable"
)
_CLEAN = (
    "0 -1 false f no n off safe secure benign clean fixed patched good negative "
    "notvulnerable nonvulnerable nonvuln nonvul "
    "fp falsepositive tn truenegative falsealarm rejected invalid dismissed notabug notexploitable"
)
_MEANINGS = dict.fromkeys(_FAULTY.split(), True) | dict.fromkeys(_CLEAN.split(), False)

_CALLED_LABEL = re.compile(r"(^|[-_.])labels?($|[-_.])")
_CALLED_FAULTY = re.compile(r"(is|has)?[-_]?(vul[a-z]*|bug(gy)?|faulty|flaw(ed)?|target|y)")
_MAY_BE_LABEL = re.compile(
    r"label|vul|bug|fault|flaw|defect|secur|safe|benign|clean|target|truth|gold|verdict"
    r"|(^|[-_.])(y|gt|class)($|[-_.])"
)
_CALLED_VERDICT = re.compile(
    r"truth|verdict|triage|judge?ment|assessment|disposition|annotation"
    r"|(?<!p)review(ed|[-_ ]?(result|status|outcome))?$"
)
_MOST_VERDICTS = 6
_LONGEST_WORD = 20
_ROW_NUMBER = re.compile(r"(^|[-_.])(id|idx|index|no|n|number|row)$|^unnamed")


def _meaning(value: Any) -> bool | None:
    """True for a value that says faulty, False for one that says clean, and else None."""
    if not isinstance(value, str | int | float):
        return None
    word = fold(str(value)).removesuffix(".0")
    return _MEANINGS.get(re.sub(r"(?<=[a-z])[-_ ]", "", word) if len(word) < _LONGEST_WORD else "")


def _label(value: Any) -> bool | None:
    if value is None or not str(value).strip():
        return None
    if (meaning := _meaning(value)) is None:
        raise ValueError("should be true or false, or 1 or 0; correct it")
    return meaning


Label = Annotated[bool | None, BeforeValidator(_label)]


def looks_like_labels(name: str, values: Sequence[Any]) -> bool:
    """Whether a column may say that some pairs are no fixes. `values` are its filled cells."""
    name = name.lower()
    meanings = [meaning for meaning in map(_meaning, values) if meaning is not None]
    if _CALLED_LABEL.search(name):
        return True
    if _CALLED_FAULTY.fullmatch(name) and meanings == [True] * len(values):
        return False
    words = {fold(str(value)) for value in values}
    is_choice = len(words) <= _MOST_VERDICTS and all(len(word) < _LONGEST_WORD for word in words)
    if _CALLED_VERDICT.search(name) and (is_choice or False in meanings):
        return True
    if any(re.fullmatch(r"fp|false[-_ ]?positive", word) for word in words) and is_choice:
        return True
    if _MAY_BE_LABEL.search(name):
        return len(meanings) > len(values) / 2
    # Among words, a few may be such as "unsure". Among numbers, a 2 shows that they are counts.
    in_words = is_choice and not any(re.fullmatch(r"[-.\d]+", word) for word in words)
    both_occur = len(set(meanings)) == 2 and (in_words or len(meanings) == len(values))
    return both_occur and not _ROW_NUMBER.search(name)
