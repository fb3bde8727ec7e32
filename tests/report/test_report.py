"""The person's report, in real Chromium."""

pytest_plugins = ["tests.rig.browser"]


def test_the_browser_sees_what_does_not_fit(browser, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(
        "<!doctype html><p style='width: 330px'>wide<p style='break-before: page; width: 1em;"
        " overflow-wrap: anywhere'>12:34"
    )
    assert browser.open(page).run("return innerWidth") == 320
    assert any("wide" in element for element in browser.overflowing())
    assert browser.broken_numbers() == ["12:34"]
    assert len(browser.printed("Letter")) == 2
    assert not browser.open(page, width=400).overflowing()
