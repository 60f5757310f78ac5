"""The page in a real browser."""

import numpy as np
import pytest

import oddleaf
from oddleaf.report.page import page
from oddleaf.simulate import random_tree

NASTY = ["</script><b>x", "<img src=x onerror=alert(1)>", "<!--", "a&amp;b", "Élan_vital", '"q"']


@pytest.fixture
def show(browser, tmp_path):
    tab, troubles = browser.new_page(), []
    tab.on("pageerror", lambda error: troubles.append(error))
    tab.on("console", lambda message: troubles.append(message.text))
    tab.on("dialog", lambda dialog: troubles.append(dialog.message))
    tab.on("request", lambda sent: sent.is_navigation_request() or troubles.append(sent.url))

    def opened(tree):
        (tmp_path / "report.html").write_text(page(tree, NASTY[1], None), encoding="utf-8")
        tab.goto((tmp_path / "report.html").as_uri())
        return tab

    yield opened
    tab.close()
    assert not troubles


def items_accounted_for(tab):
    folded = tab.locator(".folded .label").all_text_contents()
    return tab.locator(".item").count() + sum(
        int(text.split()[1].replace(",", "")) for text in folded
    )


@pytest.mark.parametrize("shape", ["yule", "ladder"])
def test_two_thousand_items_fold_and_are_found(show, shape):
    tab = show(random_tree([*NASTY, *(f"item {i}" for i in range(1994))], shape))
    rows = tab.locator(".label").count()
    assert rows <= 36 and items_accounted_for(tab) == 2000
    tab.locator(".folded").first.click()
    assert tab.locator(".label").count() > rows and items_accounted_for(tab) == 2000
    tab.click("#fold")
    for typed, name in (("elan v", NASTY[4]), ("</SCR", NASTY[0]), ("item 1993", "item 1993")):
        tab.fill("#search", typed)
        assert tab.locator(".match").all_text_contents() == [name]
        box, frame = tab.locator(".match").bounding_box(), tab.locator("#view").bounding_box()
        assert frame["y"] <= box["y"] <= frame["y"] + frame["height"]
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"]
        assert items_accounted_for(tab) == 2000
    tab.fill("#search", "")
    assert tab.locator(".label").count() == rows
    tab.click("#unfold")
    assert (
        set(NASTY) < set(tab.locator(".item").all_text_contents())
        and tab.locator(".item").count() == 2000
    )
    assert tab.text_content("h1") == NASTY[1] and not tab.locator("img, b").count()
    tab.locator(".clade").first.press("Enter")
    assert tab.locator(".label").count() == 1


def test_weak_clades_merge(show):
    tab = show(oddleaf.parse_trees("(((a,b)95,c)40,(d,e)70);")[0])
    assert tab.locator(".number").all_text_contents() == ["0.40", "0.95", "0.70"]
    tab.locator("#least").fill("0.5")
    assert tab.locator(".number").all_text_contents() == ["0.95", "0.70"]
    assert tab.locator(".item").all_text_contents() == list("abcde")


def test_one_leaf(show):
    assert show(oddleaf.Tree(np.array([-1]), ["a"])).locator(".item").all_text_contents() == ["a"]
