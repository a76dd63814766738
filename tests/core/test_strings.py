from hypothesis import given
from hypothesis import strategies as st

from nearword.core.strings import intern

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
