import pytest

from lsa_dask.errors import InputError
from lsa_dask.settings import Settings, resolve


@pytest.mark.parametrize("settings", [{"delimiter": '"'}, {"quote": ","}, {"delimiter": ";", "quote": ";"}])
def test_the_delimiter_cannot_be_the_quote(read, write, settings):
    with pytest.raises(InputError, match="same character"):
        read(write("t.csv", "id,text\n1,a\n"), **settings)


def test_where_none_matches_a_missing_value(read):
    assert read({"text": ["a", "b", "c"], "c": ["x", None, "None"]}, where={"c": None}).texts == ["b"]


def test_an_infinite_size_is_refused():
    with pytest.raises(InputError, match="--memory must be a size"):
        Settings(memory="1e400")


def test_what_was_inherited_is_no_setting():
    with pytest.raises(InputError, match="no setting 'inherited'"):
        resolve({"inherited": ["header"]})
