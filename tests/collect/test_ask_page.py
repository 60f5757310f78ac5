"""The participant's page in a real browser."""

import pytest

import oddleaf
from tests.reference.trees import named_rows

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="600" height="400"/>'


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


def shown(tab):
    """Once the question can be answered."""
    while not tab.evaluate("!busy && performance.now() > readyAt"):
        tab.wait_for_timeout(50)
    return tab.locator("#choices span").all_text_contents()


def test_clicks_keys_skip_undo_and_a_restart(browser, serve, expect):
    server, tab, troubles = serve("--per-person", "3", "--tokens"), browser.new_page(), []
    tab.on("pageerror", lambda error: troubles.append(error))
    tab.goto(f"{server.link}&participant=P7")
    count = tab.locator("#count")
    expect(count).to_have_text("0 of 3 answered")
    first = shown(tab)
    tab.locator("#choices button").nth(1).dblclick(delay=40)
    expect(count).to_have_text("1 of 3 answered")
    tab.keyboard.press("u")
    expect(count).to_have_text("0 of 3 answered")
    assert shown(tab) == first
    with tab.expect_response("**/answer*"):
        tab.click("#skip")
    expected = []
    for done in (1, 2, 3):
        expected.append(shown(tab)[done - 1])
        if done == 3:
            server.kill()
        tab.keyboard.press(str(done))
        if done == 3:
            expect(tab.locator("#trouble")).to_contain_text("Trying again")
            server = serve("--per-person", "3", "--tokens", port=server.port)
        expect(count).to_have_text(f"{done} of 3 answered")
    expect(tab.locator("#done")).to_contain_text("P7")
    assert not tab.locator("main b").count() and not troubles
    assert [row[2] for row in named_rows(oddleaf.read_triplets(server.store))] == expected
    tab.close()


def test_pictures_fit_a_phone(browser, serve, expect, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.svg").write_text(SVG)
    (tmp_path / "items.txt").write_text("a.svg\nb.svg\nc.svg\n")
    tab = browser.new_page(viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    tab.goto(serve().link)
    expect(tab.locator("#choices img")).to_have_count(3)
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth)") == [600] * 3
    for control in tab.locator("#choices button, #actions button").all():
        box = control.bounding_box()
        assert (
            box["x"] + box["width"] <= 360
            and box["y"] + box["height"] <= 640
            and box["height"] >= 44
        )
    shown(tab)
    tab.locator("#choices button").first.tap()
    expect(tab.locator("#count")).to_have_text("1 of 100 answered")
    tab.reload()
    expect(tab.locator("#count")).to_have_text("1 of 100 answered")
    tab.close()


def test_another_study_on_the_same_port_shows_its_own_pictures(browser, serve, expect, tmp_path):
    def study(width, **options):
        for name in "abc":
            (tmp_path / f"{name}.svg").write_text(SVG.replace("600", str(width)))
        return serve(**options)

    (tmp_path / "items.txt").write_text("a.svg\nb.svg\nc.svg\n")
    server, tab = study(600), browser.new_page()
    tab.goto(server.link)
    expect(tab.locator("#choices img")).to_have_count(3)
    server.kill()
    server = study(500, port=server.port)
    shown(tab)
    tab.keyboard.press("1")
    expect(tab.locator("#trouble")).to_contain_text("did not count")
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth)") == [500] * 3
    expect(tab.locator("#count")).to_have_text("0 of 100 answered")
    shown(tab)
    tab.keyboard.press("1")
    expect(tab.locator("#count")).to_have_text("1 of 100 answered")
    tab.close()
