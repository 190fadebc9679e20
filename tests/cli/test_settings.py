"""Settings as people type them in Python."""

import numpy as np
import pytest

from lsa_dask.errors import InputError
from lsa_dask.settings import resolve


def test_a_switch_takes_numpys_booleans():
    assert resolve({"stem": np.False_, "center": np.True_}) == resolve({"stem": False, "center": True})
    assert resolve({"stem": np.False_}).stem is False


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stem": "False"}, "true or false, not 'False'"),
        ({"max_df": "1"}, "--max-df 1 is below --min-df 2.*1.0"),
        ({"min_df": 0.5, "max_df": 0.1}, "below --min-df 0.5"),
        ({"n_components": 5}, r"Did you mean k\?"),
        ({"stop_words": ["the"] * 1000 + [np.nan]}, "must be text, not nan.$"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(InputError, match=message):
        resolve(given)
