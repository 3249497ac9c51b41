import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crfrepair.detection.windows import Windows, merge_contexts


@given(st.lists(st.integers(1, 90), min_size=1, max_size=5))
def test_split_ranges_outputs_each_word_once_within_the_length_limit(lengths):
    bounds = np.cumsum([0, *lengths])
    windows = Windows.split_ranges(bounds[:-1], bounds[1:], 16, 3)
    outputs = [indices[is_output] for indices, _, is_output in windows.iterate_batches(4, 32)]
    assert sorted(np.concatenate(outputs).tolist()) == list(range(bounds[-1]))
    assert (windows.ends - windows.starts).max() <= 16


def test_contexts_merge_within_a_turn_but_not_across_turns():
    starts, ends = merge_contexts(np.array([1, 4, 19, 20]), 2, 3, np.array([0, 20, 22]))
    assert (starts.tolist(), ends.tolist()) == ([0, 17, 20], [8, 20, 22])
