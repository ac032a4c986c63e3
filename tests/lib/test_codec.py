import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib import codec
from pixel_retro.transcripts.events import Call, Fault, Human, LogFile
from pixel_retro.transcripts.vocabulary import Action, Family

LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(),
    st.binary(),
    st.sampled_from([*Family, re.compile("a+", re.I), Counter("aab"), frozenset([1]), {"a"}]),
    st.text().map(lambda text: LogFile("pi", text, "abcd")),
    st.text().map(lambda text: Human(1, 1.5, text)),
    st.just(Call(1, 2.0, "c", "Bash", Action.SHELL, "/", faults=(Fault("ls", "gone", Family.OTHER),))),
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.integers(), inner)
)


@given(VALUES)
def test_a_value_comes_back_from_json_with_its_types(value):
    back = codec.decode(json.loads(json.dumps(codec.encode(value))))
    assert (back, repr(back), type(back)) == (value, repr(value), type(value))


@pytest.mark.parametrize("value", [object(), print, [range(2)], re.IGNORECASE])
def test_what_could_not_be_rebuilt_is_refused(value):
    with pytest.raises(TypeError, match="cannot be stored"):
        codec.encode(value)


@pytest.mark.parametrize(
    "stored",
    [
        ["record", "subprocess:Popen", ["args"], [["plain", ["true"]]]],
        ["record", "lib.codec:decode", [], []],
        ["record", "pixel_retro.__main__:main", [], []],
        ["record", "pixel_retro.transcripts.events:LogFile", ["agent"], [["plain", ["claude"]]]],
        ["enum", "pixel_retro.transcripts.vocabulary:Family", ["NO_SUCH"]],
        ["plain", []],
        {"plain": 1},
        None,
    ],
)
def test_only_todays_records_are_built(stored):
    with pytest.raises(ValueError):
        codec.decode(stored)
