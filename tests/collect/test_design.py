"""The study file, and what is refused before a study starts."""

import re

import pytest
from PIL import Image

from oddleaf import InputError
from oddleaf.cli import main
from oddleaf.collect.design import WORDS, Design, read_design
from oddleaf.collect.study import check
from oddleaf.errors import Location
from oddleaf.formats.lists.items import read_items


def test_the_written_file_holds_every_setting_and_is_never_overwritten(saved, tmp_path):
    items, path = saved("a\nb\nc", 'my "list".txt'), tmp_path / "s.toml"
    for status in (0, 2):
        with pytest.raises(SystemExit) as ended:
            main(["study", str(items), "-o", str(path)])
        assert ended.value.code == status
    design, text = read_design(path)
    assert design.items == items.name and design.consent.startswith("# Taking part")
    design, text = read_design(saved(re.sub(r"(?m)^# (\w+ = |\[)", r"\1", text), "all.toml"))
    assert design.words == WORDS and list(design.conditions) == ["size", "use"]
    assert all(re.search(rf"(?m)^\[?{key}\b", text) for key in vars(design))


def test_the_store_gives_its_study_file_back(running, tmp_path):
    running(text="# first")
    store = running(text="# zwölf\n").store
    with pytest.raises(SystemExit):
        main(["study", str(store), "-o", str(tmp_path / "back.toml")])
    assert (tmp_path / "back.toml").read_text() == "# zwölf\n"


def test_a_file_as_an_editor_saves_it(saved):
    text = 'items = "é.txt"\r\nconsent = """\r\n    One\r\n    two\r\n"""\r\nrandom_share = 1\r\n'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        design, _ = read_design(saved(text.encode(encoding), "s.toml"))
        assert design == Design(items="é.txt", consent="One\ntwo", random_share=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prompt = “Which?”", "line 2, column 10.*straight quotes"),
        ("per-person = 3", "did you mean per_person"),
        ("per_person = 2.5", "whole number"),
        ("skips = true", "whole number"),
        ("skips = -1", "whole number"),
        ("completion_code = 0.5", "text in quotes"),
        ("random_share = 10", "share from 0 to 1"),
        ('kind = "pairs"', "choose from odd, anchor"),
        ("per_person = 5\ncatch = 6", "raise it to 6"),
        ('catch = ["a", "b", "c"]', "questions such as"),
        ('fixed = [["a", "b", "zebra"]]', "zebra"),
        ('fixed = [["a", "a", "b"]]', "repeats an item"),
        ('catch = [["a", "b", "a"]]', "repeats an item"),
        ("fixed = 5", "only 4 different questions"),
        ('redirect = "javascript:x"', "https://"),
        ('redirect = "https://x.invalid/?survey_code=XXXX"', "write {id}"),
        ('[words]\ndebrief = "x"', "move it above"),
        ('[conditions.a]\npromt = "x"', "did you mean prompt"),
        ('[conditions."a b"]', "letters, digits"),
        ("[conditions.a]\n[conditions.A]", "only in their capitals"),
        ("[conditions]\na = 1", "a table"),
    ],
)
def test_a_wrong_setting_is_named(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        design, _ = read_design(saved(f'items = "x"\n{text}', "s.toml"))
        check(design, read_items(saved("a\nb\nc\nd")), Location())


def test_files_that_no_browser_shows_are_refused(saved, tmp_path):
    noise = Image.effect_noise((64, 64), 50)
    for name in ("a.png", "b.jfif", "c.avif", "d.webp"):
        noise.save(tmp_path / name)
    check(Design(per_person=1), read_items(tmp_path), Location())
    noise.save(tmp_path / "e.tiff")
    cut, tiff = (tmp_path / "b.jfif").read_bytes()[:900], (tmp_path / "e.tiff").read_bytes()
    for name, content in [
        *((f"x.{ending}", b"") for ending in ("png", "svg", "mp3")),
        ("x.jpg", cut),
        ("x.png", tiff),
        ("x.wav", b"<html>" * 99),
    ]:
        saved(content, name)
        with pytest.raises(InputError, match=f"1 file would not open in a browser: '{name}'"):
            check(Design(), read_items(saved(f"a.png\nc.avif\n{name}", "list.txt")), Location())
