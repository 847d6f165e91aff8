"""Items' text as TF-IDF vectors of words, and each item's nearest others by their cosine."""

import html
import re
import unicodedata
from collections import defaultdict
from itertools import chain, count

import numpy as np
import pandas as pd

from gtnrec.core.catalogue import MISSING, Catalogue
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows

# A text with more words than this weighs no more in all, so that a description does not drown a title.
USUAL_WORDS = 16
MOST_WORDS, MOST_CHARACTERS = 40, 2000  # of an item that count, and of a cell that are read
# A word leads to its most popular items alone, and to fewer in a large catalogue. That bounds the work.
MOST_PRODUCTS, ITEMS_A_WORD = 3e9, (100, 5000)

_MARKUP = re.compile(r"</?[a-z][^<>]*>")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_WORD = re.compile(f"(?:[^\\W_{_UNSPACED}]|[\u0900-\u0dff])+")  # `\w` lacks the vowel signs of Indian scripts
_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_LETTER = re.compile(r"[^\W\d_]")


def word_vectors(log: Interactions, catalogue: Catalogue) -> Rows:
    """Items × words, with rows of length 1 or 0.

    Only items with sales say how rare a word is, so adding a new item changes no other item's vector.
    """
    columns = list(catalogue.descriptions().by_item(log.items).items())
    if log.item_names is not None:
        columns.append(("", log.item_names))
    if not columns:
        return Rows.empty(len(log.items))
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    first, *others = [_marks(name, cells, numbers) for name, cells in columns]
    marks = first.matrix(len(numbers) + 1).sorted_indices()
    for other in others:
        marks = marks.maximum(other.matrix(len(numbers) + 1).sorted_indices())
    words, is_sold = Rows.of(marks), log.item_degree > 0
    uses = np.bincount(words.column[is_sold[words.owners()]], minlength=len(numbers))
    words = words.keep(uses[words.column] > 0)
    words = words.with_values(words.value * (1 + np.log((1 + is_sold.sum()) / (1 + uses)))[words.column])
    return words.largest(MOST_WORDS, words.value).normalised()


def nearest(words: Rows, items: np.ndarray, popularity: np.ndarray, neighbours: int) -> Rows:
    """A row for each of `items` with its nearest others and their cosines.

    Only those with a `popularity`, (all items,), above 0 are neighbours.
    """
    from gtnrec.kernels.cpu.links import largest_of_product

    by_word = words.keep(popularity[words.owners()] > 0).transposed(int(words.column.max(initial=0)) + 1)
    most = int(np.clip(MOST_PRODUCTS / max(words.lengths()[items].sum(), 1), *ITEMS_A_WORD))
    return largest_of_product(words, by_word.largest(most, popularity[by_word.column]), neighbours, items)


def _marks(column: str, cells: np.ndarray, numbers: dict[str, int]) -> Rows:
    """Items × the words in one column, which `numbers` numbers."""
    codes, distinct = pd.factorize(cells)
    words = [_words(column, text) for text in distinct]
    lengths = np.array([len(each) for each in words])
    number = np.fromiter(map(numbers.__getitem__, chain.from_iterable(words)), np.int32, lengths.sum())
    weight = np.repeat(np.sqrt(USUAL_WORDS / np.maximum(lengths, USUAL_WORDS), dtype=np.float32), lengths)
    return Rows(np.append(0, lengths.cumsum()), number, weight).select(codes)


def _words(column: str, text: str) -> tuple[str, ...]:
    """Its distinct words. In a script without spaces, each two characters count as one."""
    text = unicodedata.normalize("NFKC", html.unescape(text[:MOST_CHARACTERS])).casefold().strip()
    if text in MISSING:
        return ()
    if not _LETTER.search(text):  # the brand 7 is not the category 7
        return tuple(dict.fromkeys(f"{column}={code}" for code in text.split("|")))
    text = _MARKUP.sub(" ", text)
    return tuple(dict.fromkeys(_WORD.findall(text) + ([] if text.isascii() else _PAIR.findall(text))))
