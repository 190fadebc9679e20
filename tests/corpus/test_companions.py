import pytest


def test_backups_and_temporary_files_are_no_documents(read, write, tmp_path):
    for name in ["a.txt", "a.txt.bak", "a.txt.orig", "a.txt.swp", "b.tmp", "#a.txt#", "Icon\r"]:
        write(f"d/{name}", "words")
    assert read(tmp_path / "d").ids == ["a.txt"]
    assert read(tmp_path / "d/a.txt.bak").texts == ["words"]


def test_what_comes_with_tables_is_left_out(read, write, tmp_path):
    write("d/a.csv", "id,text\n1,hello\n"), write("d/license.csv", "id,text\n2,there\n")
    write("d/dataset_info.json", '{"description": "About"}')
    for name in ["README_data.txt", "CHANGELOG.md", "SHA256SUMS", "get.py"]:
        write(f"d/{name}", "About")
    got = read(tmp_path / "d")
    assert got.ids == ["1", "2"] and "get.py" in got.corpus.notes[0]


def test_any_other_file_beside_tables_is_read_and_pointed_out(read, write, tmp_path):
    write("d/a.csv", "id,text\n1,hello\n"), write("d/notes.txt", "About")
    got = read(tmp_path / "d")
    assert got.ids == ["1", "notes.txt"] and "notes.txt" in got.corpus.notes[0]


@pytest.mark.parametrize(
    ("documents", "others"),
    [
        (["a.txt"], ["README.md", "LICENSE"]),
        (["sport/a.txt"], ["README.TXT"]),
        (["README.md", "usage.md"], []),
        (["a/README.md", "b/README.md", "c.txt"], []),
        (["README.md"], []),
    ],
)
def test_a_readme_among_texts_is_a_document_only_if_it_is_like_them(read, write, tmp_path, documents, others):
    for name in documents + others:
        write(f"d/{name}", "words")
    got = read(tmp_path / "d")
    assert got.ids == documents
    assert all(name in got.corpus.notes[0] for name in others)
