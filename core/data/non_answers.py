"""What people write in a survey's box when they have nothing to say."""

import re
import unicodedata
from functools import cache

from handful.core.data.tokens import Text, digest

PHRASES = frozenset(
    """na, n a, not applicable, none, nil, null, nan, no, nope, nothing, nothing really,
    nothing else, nothing to add, nothing to say, nothing more, nothing comes to mind, not really,
    no comment, no comments, no further comments, no opinion, no answer, no idea, no thanks,
    no thank you, no suggestions, nothing at this time, nothing in particular, nothing at all,
    none at this time, not at this time, not sure, idk, dont know, i dont know, x, xx, xxx, asdf,
    nein, nichts, keine, k a, keine angabe, kein kommentar, weiss nicht, non, rien, ras, r a s,
    aucun, aucune, sans avis, sans commentaire, nada, ninguno, ninguna, sin comentarios, ns nc,
    niente, nessuno, nessun commento, nee, niets, geen, nvt, n v t, geen commentaar, não, nenhum,
    нет, 无, 没有, なし, 特になし, 特にありません, 없음""".replace("\n   ", "").split(", ")
)
MARKS = ("-", "--", "---", ".", "..", "...", "/", "?")
LONGEST = 40


def is_non_answer(text: Text) -> bool:
    """One of the usual phrases, or punctuation alone. An emoji or a smiley is an answer."""
    if text.text_pair or len(text.text) > LONGEST or not text.text.strip():
        return False
    plain = re.sub("['\u2019]", "", unicodedata.normalize("NFKC", text.text).casefold())
    words = " ".join(re.sub(r"[-\u2013\u2014.,!?/\u3002]", " ", plain).split())
    return not words or words.strip('()"') in PHRASES


@cache
def non_answer_digests() -> list[int]:
    """Of their usual spellings, by which a version that holds no texts can know its own."""
    phrases = {*PHRASES, "n/a", *(x.replace("dont", "don't") for x in PHRASES)}
    spelt = {
        y + end
        for x in phrases
        for y in (x, x.capitalize(), x.title(), x.upper())
        for end in ("", ".")
    }
    return [digest(Text(x)) for x in (*spelt, *MARKS)]
