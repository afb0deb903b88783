"""What an erasure takes to be the person."""

import json
import unicodedata
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handful.core.data.records import as_text
from handful.core.errors import InputError
from handful.service.platform.database.search import HashedPhrase
from handful.service.platform.database.wanted import Wanted
from tests.erasures import PERSON


def stored(search=None, ids=()):
    return Wanted.of_stored(json.loads(json.dumps(asdict(Wanted.of(search, ids)))))


@pytest.mark.parametrize(
    ("search", "text"),
    [
        (PERSON, PERSON.upper()),
        (PERSON, unicodedata.normalize("NFD", PERSON)),
        (PERSON, "Zoë\u00a0\n Müllerová"),
        (PERSON, "Zoë Mül\u00adle\u200brová"),
        (PERSON, json.dumps({"from": "Zoë\nMüllerová"})),
        (PERSON, "<p>Zo&euml;<br><b>M</b>&#252;llerová</p>"),
        (PERSON, "> > Regards, Zoë\n> > Müllerová"),
        ("zoe@example.com", '<a href="https://x.example/?to=zoe%40example.com">here</a>'),
        ("zoe@example.com", "Zoë <zoe@example.com>"),
        ("O'Brien", "O\u2019BRIEN"),
        ("Y\u0131lmaz İpek", "YILMAZ ipek"),
        ("Strauß", "STRAUSS"),
        ("王伟", "我是王伟。"),
        ("𠮷田", json.dumps("𠮷田")),
    ],
)
def test_a_phrase_is_found_however_it_is_written(search, text):
    wanted = stored(search)
    assert wanted.found_in(f"To {text}.", None, None)
    assert wanted.found_in("w1", text, None)
    assert wanted.found_in("w1", None, text)
    assert wanted.found_in("w1", None, None, {"notes": [{"by": text}]})


def test_others_are_not_found():
    assert not stored(PERSON).found_in("Zoe Mullerova", None, None)
    assert not stored(PERSON).found_in("Zoë", "Müllerová", None, {"a": "Zoë", "b": "Müllerová"})
    made_up = "face" * 8
    assert not stored("face").found_in("w1", None, made_up, {"id": made_up})
    assert stored(made_up).found_in("w1", None, made_up)


def test_an_id_is_found_whole_and_a_short_one_only_where_ids_are():
    wanted = stored(ids=["C-1042", "3", "2024", "880123"])
    assert wanted.found_in("w1", None, "3")
    assert wanted.found_in("w1", None, None, {"ID": 3.0})
    assert wanted.found_in("w1", None, None, {"customer": " C-1042"})
    assert wanted.found_in(as_text({"body": "w1", "customer": 880123}), None, None)
    assert not wanted.found_in("C-1042", None, "C-10421", {"stars": 3, "year": 2024})


@pytest.mark.parametrize("search", ["", "   ", "Ann", "a.b-c", "....", "\u200b" * 9, "王"])
def test_a_phrase_that_would_match_by_chance_is_refused(search):
    with pytest.raises(InputError, match="under 4 letters or digits"):
        Wanted.of(search, ["3"])


@given(st.text("abĀš\U0001f600", min_size=1, max_size=3), st.text("abĀš\U0001f600", max_size=20))
def test_a_hashed_phrase_finds_what_the_phrase_does(phrase, text):
    assert HashedPhrase.of(phrase).within(text) == (phrase in text)
