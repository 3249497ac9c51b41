import pickle
from dataclasses import FrozenInstanceError

import pytest

from crfrepair.transcript import Edit, Splice, Token, Turn, build_edit, build_token, build_turn


@pytest.mark.parametrize(
    ("build_record", "record_type", "arguments"),
    [
        (build_turn, Turn, ("we left", "Ann")),
        (build_token, Token, ("we", 0, 0, 2)),
        (build_edit, Edit, (0, 0, 2, "um", "filler", 1.0, (Splice(0, 3),))),
    ],
)
def test_fast_constructor_returns_an_equal_frozen_record(build_record, record_type, arguments):
    record, expected = build_record(*arguments), record_type(*arguments)
    assert type(record) is record_type
    assert record == expected == pickle.loads(pickle.dumps(record))
    assert hash(record) == hash(expected)
    with pytest.raises(FrozenInstanceError):
        record.text = ""
