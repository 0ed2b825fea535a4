"""How alike a truth and a finding read: the cosine of their TF-IDF vectors."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log, sqrt

import numpy as np

from secgauge.core.tables import Row
from secgauge.stats.intervals import Array

_IDENTIFIER = re.compile(r"[^\W\d]\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_TITLE_WEIGHT = 3


def _words(text: str) -> list[str]:
    """Each identifier, and the parts of one such as `claimRewards` or `set_owner`."""
    words = []
    for identifier in _IDENTIFIER.findall(text):
        words.append(identifier.lower().strip("_"))
        if len(parts := _PART.findall(identifier)) > 1:
            words += [part.lower() for part in parts if len(part) > 1]
    return words


def _terms(entry: Row) -> Counter[str]:
    # A truth's file is left out: to share a file is not to share a flaw.
    keys = ["description"] if "truth_id" in entry else ["description", "file", "location"]
    body = " ".join(entry.get(key) or "" for key in keys)
    return Counter(_words(entry["title"]) * _TITLE_WEIGHT + _words(body))


def similarities(truths: Sequence[Row], findings: Sequence[Row]) -> Array:
    """A row per truth and a column per finding. One contest alone sets how rare a word is."""
    documents = [_terms(entry) for entry in (*truths, *findings)]
    spread = Counter(term for terms in documents for term in terms)
    rarity = {term: 1 + log((1 + len(documents)) / (1 + n)) for term, n in spread.items()}
    # Only the truths' words can add to a product, so only they get a column.
    truth_terms = sorted({term for terms in documents[: len(truths)] for term in terms})
    columns = {term: column for column, term in enumerate(truth_terms)}
    vectors = np.zeros((len(documents), len(columns)))
    for row, terms in enumerate(documents):
        weights = {term: (1 + log(n)) * rarity[term] for term, n in terms.items()}
        length = sqrt(sum(weight**2 for weight in weights.values()))
        shared = [term for term in weights if term in columns]
        vectors[row, [columns[term] for term in shared]] = [weights[t] / length for t in shared]
    return (vectors[: len(truths)] @ vectors[len(truths) :].T).round(6)
