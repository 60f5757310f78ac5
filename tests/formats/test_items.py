import pytest

from oddleaf import InputError, InputWarning
from oddleaf.formats.lists.items import read_items

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


@pytest.mark.parametrize(
    "text",
    [
        "cat\nold oak, red\nitem 3\n",
        '# chosen\r\n\r\ncat,\r\n"old oak, red",\r\n,\r\nitem 3,',
        "concept\tfrequency\ncat\t1\nold oak, red\t2\nitem 3\t3\n",
        '"","x"\n"1","cat"\n"2","old oak, red"\n"3","item 3"\n',
        'Our items\nid,name\n1,cat\n2,"old oak, red"\n3,item 3\n',
        "name;picture\ncat;\nold oak, red;\nitem 3;\n",
    ],
)
def test_item_lists(saved, text):
    assert read_items(saved(text)) == (("cat", "old oak, red", "item 3"), [None] * 3)


def test_pictures_by_folder_or_by_list(saved, tmp_path):
    paths = [saved(SVG, name) for name in ("a.svg", "b.PNG", "c d.jpg")]
    listed = saved("a.svg\nb.PNG\nc d.jpg\n", "list.txt")
    with pytest.warns(InputWarning, match="passed over 1 file: 'list.txt'"):
        assert read_items(tmp_path) == read_items(listed) == (("a", "b", "c d"), paths)
    for text, cause in (
        ("a\nb\nx.png", "line 3: there is no picture"),
        ("a\nb\na", "twice"),
        ("a\nb", "three"),
        ("a,1\nb,2\nc,3", "looks like a table"),
    ):
        with pytest.raises(InputError, match=cause):
            read_items(saved(text))


def test_each_file_of_a_folder_is_used_or_named(saved, tmp_path):
    for folder in ("cats", "dogs", ".hidden"):
        (tmp_path / folder).mkdir()
        for name in ("1.avif", "2.jfif"):
            saved("", f"{folder}/{name}")
    assert read_items(tmp_path).names == ("cats/1", "cats/2", "dogs/1", "dogs/2")
    for name in ("x.wav", "y.mp3", "z.ogg"):
        saved("", name)
    with pytest.warns(InputWarning, match="passed over 4 files: 'cats/1.avif'"):
        assert read_items(tmp_path).names == tuple("xyz")


def test_a_column_of_sounds_is_used_if_it_names_files(saved):
    paths = [saved("", f"{name}.wav") for name in "abc"]
    assert read_items(saved("name,sound\nx,a.wav\ny,b.wav\nz,c.wav")) == (tuple("xyz"), paths)
    assert read_items(saved("name,sound\ncat,meow\ndog,woof\ncow,moo")).media == [None] * 3


def test_a_link_keeps_its_own_name_and_ending(saved, tmp_path):
    (folder := tmp_path / "items").mkdir()
    links = [folder / f"{name}.svg" for name in "abc"]
    for link in links:
        link.symlink_to(saved(SVG, f"SHA256-{link.stem}"))
    assert read_items(folder) == (tuple("abc"), links)
