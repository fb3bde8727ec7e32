"""A coordinator's morning in real Chromium, on a phone and on a laptop."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from edge_agent.collector import reading
from edge_agent.collector.archive import Archive
from edge_agent.collector.coordinator import Coordinator
from tests.collector.cohort import Kit, add_conflict, days_ago, researcher
from tests.helpers import wait_until
from tests.rig.servers import receiver

pytest_plugins = ["tests.rig.browser"]
ODD_NAMES = [
    "<img src=x onerror=alert(1)>",
    "../a/b?c=d&e#f%2F+",
    "..",
    "שרה 12",
    "\u202eab",
    "W" * 40,
]
MARKUP = '"></style><b id=odd>{{ 7*7 }}'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    database = str(tmp_path_factory.mktemp("browser") / "receiver.db")
    with receiver(database) as server, closing(Archive(database)) as archive:
        Kit(archive, "lapsed", days_ago(5)).live(0, 1).live(1, 5, chance=0).sync()
        for width in (320, 1280):
            add_conflict(Kit(archive, f"Zoë {width}", days_ago(4)).live(0, 4).sync(), 4)
        Coordinator(archive, MARKUP).enrol({name: {} for name in ODD_NAMES})
        Coordinator(archive, "set-up").issue([f"P{it:03}" for it in range(60)])
        yield SimpleNamespace(url=server.url, archive=archive, token=researcher(archive, MARKUP))


def find(page, selector):
    return page.driver.find_element("css selector", selector)


def follow(page, selector):
    """Clicks, and checks the page that comes."""
    page.run("window.left = true")
    find(page, selector).click()
    wait_until(lambda: page.run("return !window.left && document.readyState == 'complete'"))
    assert page.overflowing() == []
    assert page.texts("script, img, #odd") == []
    assert page.run("return getComputedStyle(document.body).display") == "flex"  # the CSP let it


def sign_in(page, token):
    find(page, "[name=token]").send_keys(token)
    follow(page, "button")


@pytest.mark.parametrize("width", [320, 1280])
def test_sign_in_search_settle_and_sign_out(browser, site, width):
    browser.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    page = browser.open(site.url, width)
    sign_in(page, "wrong")
    assert "unknown or has been revoked" in page.text("[role=alert]")
    sign_in(page, f"{site.token} ")
    assert page.run("return document.cookie") == ""
    assert page.text("#today h2") == "Phone today: 7 people"
    assert "8 brushings in a row missed, since" in page.text("#today")
    assert page.run("return downloads.getBoundingClientRect().bottom") < 200
    assert page.broken_numbers() == []
    follow(page, "#pages a")
    assert len(page.texts(".people tbody tr")) == 69 - 50

    find(page, "[name=q]").send_keys(f"zoe {width}")
    follow(page, "[role=search] button")
    name = f"Zoë {width}"
    assert page.texts(".name") == [name]
    follow(page, ".name")
    conflicts = reading.participant(site.archive, name).conflicts
    assert page.text("#conflicts h2") == f"{len(conflicts)} conflicts to settle"
    assert len(page.texts(".months .disputed")) == len(conflicts)
    one, two = page.driver.find_elements("css selector", ".accounts > div")[:2]
    assert one.rect["y"] == two.rect["y"]
    follow(page, ".accounts button[value='2']")
    assert reading.participant(site.archive, name).conflicts == conflicts[1:]
    assert f"{MARKUP} settled" in page.texts("#log li")[0]
    follow(page, "#conflicts > form [value=neither]")
    assert page.texts("#conflicts, #concerns") == []

    find(page, "#changes summary").click()
    page.run(
        "document.querySelectorAll('#changes [type=date]').forEach(it => it.value = '2026-01-01')"
    )
    find(page, "[name=reason]").send_keys(MARKUP)
    follow(page, "#changes button")
    assert f"as missing ({MARKUP})" in page.text("[role=status]")

    follow(page, "nav button")
    assert page.text("h1") == "Sign in"
    assert page.open(site.url, width).text("h1") == "Sign in"


def test_any_name_stays_text_and_its_link_works(browser, site):
    browser.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    sign_in(page := browser.open(site.url, dark=True), site.token)
    for place, name in enumerate(sorted(ODD_NAMES), start=2):
        assert page.texts("#today .name")[place - 2] == name
        follow(page, f"#today article:nth-child({place}) .name")
        assert page.text("h1") == name
        page.driver.back()
