import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nearword.core.strings import intern, merged_order

WORDS = st.text(st.sampled_from("abé京"), max_size=20)


@given(st.lists(WORDS), st.lists(st.one_of(WORDS, st.just("a\0b"))), WORDS)
def test_a_table_answers_as_a_dict_does(strings, asked, prefix):
    table, numbers = intern(strings)
    expected = {string: number for number, string in enumerate(dict.fromkeys(strings))}
    assert table.strings() == list(expected)
    assert numbers.tolist() == [expected[string] for string in strings]
    assert table.find(asked).tolist() == [expected.get(string, -1) for string in asked]
    begun = [number for string, number in expected.items() if string.startswith(prefix[:2])]
    assert table.starting_with(prefix[:2]).tolist() == begun
    assert table.take(numbers.astype(int)) == strings


@given(st.lists(st.lists(WORDS, unique=True), max_size=4))
def test_orders_merge_as_python_sorts(groups):
    orders = [np.array(sorted(range(len(g)), key=g.__getitem__), np.uint32) for g in groups]
    merged = merged_order([(intern(g)[0], order) for g, order in zip(groups, orders, strict=True)])
    joined = [string for group in groups for string in group]
    assert [joined[at] for at in merged] == sorted(joined)
