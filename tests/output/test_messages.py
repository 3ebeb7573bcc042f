"""A message is its English text, and is translated by its template wherever it has been."""

import pickle

import pytest

from ascendlint.driver.cache import Cache
from ascendlint.errors import InputError, cause_of
from ascendlint.messages import abridged, filled, msg, series
from ascendlint.output.language import Translator

CATALOGUE = {
    "{0} reads `{1}`": "`{1}` 被 {0} 读取",
    "{0} has {value} bytes": "{0} 有 {value} 字节",
    "{0}, {1}": "{0}，{1}",
    "the host": "主机",
    "a `}` is missing": "缺少 `}`",
}
NESTED = msg("{0} reads `{1}`", msg("the host"), "x")


@pytest.fixture
def say(monkeypatch):
    monkeypatch.setattr("ascendlint.output.language.catalogue", lambda language: CATALOGUE)
    return Translator("zh")


def test_message_is_its_english_text():
    assert NESTED == "the host reads `x`"
    assert {NESTED: 1}["the host reads `x`"] == 1
    assert msg("{0} holds {} and {value}", "{1}") == "{1} holds {} and {value}"


def test_only_messages_are_translated_inside_a_message(say):
    assert say(NESTED) == "`x` 被 主机 读取"
    assert say(msg("{0} reads `{1}`", "the host", "{0}")) == "`{0}` 被 the host 读取"
    assert say.missed == []


def test_plain_string_is_its_own_template(say):
    assert say("a `}` is missing") == "缺少 `}`"
    assert say("the host reads `x`") == "the host reads `x`"
    assert say.missed == ["the host reads `x`"]


def test_series_leaves_out_what_is_empty(say):
    listed = series("{0}, {1}", [msg("the host"), "", "a", "b"])
    assert (listed, say(listed)) == ("the host, a, b", "主机，a，b")
    assert series("{0}, {1}", [""]) == ""


def test_blanks_are_filled_in_both_languages(say):
    sized = filled(msg("{0} has {value} bytes", msg("the host")), {"value": 8})
    assert (sized, say(sized)) == ("the host has 8 bytes", "主机 有 8 字节")
    assert say(msg("{0}, {1}", sized, 1)) == "主机 有 8 字节，1"


def test_message_that_is_cut_in_its_last_argument_is_still_translated(say):
    long = msg("{0}, {1}", msg("the host"), "a + b + c + d")
    assert (abridged(long, 20), say(abridged(long, 20))) == (
        "the host, a + b ...",
        "主机，a + b ...",
    )
    assert abridged(long, 10) == "the ..."
    assert abridged(long, 23) is long


def test_message_survives_errors_processes_and_the_cache(say, tmp_path):
    error = pickle.loads(pickle.dumps(InputError(NESTED)))
    Cache(str(tmp_path)).write(("key",), NESTED)
    for back in (str(error), cause_of(error), Cache(str(tmp_path)).read(("key",))):
        assert say(back) == "`x` 被 主机 读取"
