"""Hypothesis strategies for damaged JSON."""

import copy

from hypothesis import strategies as st

ODD = [None, True, -1, 0, 1, 10**30, 0.5, "", "x", "1", "/", [], [1], [[]], [{}], {}, {"x": 1}]


def json_values(words):
    words = st.sampled_from(words)
    return st.recursive(
        words | st.sampled_from(ODD),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
        max_leaves=8,
    )


def places(value):
    """Every container inside `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@st.composite
def mutations(draw, original):
    """`original` with one value removed, or replaced by something odd."""
    value, random = copy.deepcopy(original), draw(st.randoms(use_true_random=True))
    container, key = random.choice(list(places(value)))
    if random.random() < 0.2:
        del container[key]
    else:
        container[key] = copy.deepcopy(random.choice(ODD))
    return value
