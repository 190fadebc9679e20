"""What notes and errors of the Python API say, and what they keep to themselves."""

import pytest

import lsa_dask


@pytest.fixture
def labelled(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\napple pear,x\nkiwi pear,y\n")
    return tmp_path / "a.csv"


def test_a_note_on_a_missing_column_names_no_folder(labelled, tmp_path):
    (tmp_path / "b.csv").write_text("text,other\napple plum,x\nkiwi plum plum,y\n")
    model = lsa_dask.fit(tmp_path / "*.csv", tmp_path / "model", k=2, keep="label")
    assert "Column 'label' is missing from some inputs, such as b.csv." in model.info()["notes"]


@pytest.mark.parametrize(
    ("given", "remedy"),
    [({"where": "label!=x"}, "compares with = only"), ({"progress": True}, "basicConfig")],
)
def test_a_guess_at_the_interface_gets_the_remedy(labelled, tmp_path, given, remedy):
    with pytest.raises(lsa_dask.InputError, match=remedy):
        lsa_dask.fit(labelled, tmp_path / "model", **given)
