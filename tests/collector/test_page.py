"""The coordinator's pages over HTTP: who gets in, what is listed, and what the forms do."""

import base64
import html
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from edge_agent.collector import access, limits, reading, sessions
from edge_agent.collector.access import RefusedError, Role
from edge_agent.collector.archive import Archive
from edge_agent.collector.coordinator import Coordinator
from edge_agent.collector.overview import listing, overview
from edge_agent.collector.schema import sessions as session_table
from edge_agent.sync.protocol import PATH
from tests.collector.cohort import Kit, add_conflict, days_ago, researcher
from tests.rig.servers import receiver


class Visitor:
    """Asks as a browser does, and keeps its cookie."""

    def __init__(self, server, **headers):
        self.server, self.headers = server, {"Accept": "text/html"} | headers

    def ask(self, path="/", form=None, **headers):
        with closing(HTTPConnection("127.0.0.1", self.server.port, timeout=30)) as connection:
            method, body = ("GET", None) if form is None else ("POST", urlencode(form))
            connection.request(method, path, body, self.headers | headers)
            reply = connection.getresponse()
            reply.text = html.unescape(reply.read().decode())
        if cookie := reply.headers["Set-Cookie"]:
            self.headers["Cookie"] = cookie.partition(";")[0]
        return reply

    def sign_in(self, token):
        assert self.ask("/sign-in", {"token": token}).status == 303
        return self


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    database = str(tmp_path_factory.mktemp("page") / "receiver.db")
    with receiver(database) as server, closing(Archive(database)) as archive:
        Kit(archive, "fine", days_ago(3)).live(0, 3).battery(90).sync()
        Kit(archive, "quiet", days_ago(8)).live(0, 3).sync()
        Kit(archive, "Zoë", days_ago(3)).live(0, 1, chance=0).live(1, 3).battery(9).sync()
        add_conflict(Kit(archive, "two", days_ago(4)).live(0, 4).sync(), 4)
        yield SimpleNamespace(server=server, archive=archive, token=researcher(archive))


@pytest.fixture
def visitor(site):
    return Visitor(site.server).sign_in(site.token)


def test_a_browser_is_asked_to_sign_in_and_a_program_for_its_password(site):
    for path in ("/", "/participant?name=fine", "/v1/export.csv", "/v1/overview"):
        page = Visitor(site.server).ask(path)
        assert (page.status, page.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert 'name="token"' in page.text
        plain = Visitor(site.server, Accept="*/*").ask(path)
        assert plain.headers["WWW-Authenticate"].startswith("Basic")
        assert json.loads(plain.text) == {"detail": "a token is needed"}
    assert 'action="../sign-in"' in page.text


def test_a_mistake_at_sign_in_is_explained_and_can_be_put_right(site):
    kits = Coordinator(site.archive, "set-up").issue(["new"]).tokens["new"]
    visitor = Visitor(site.server)
    for token, status, words in [
        (kits, 403, "is a participant's"),
        ("nöpe", 401, "unknown or has been revoked"),
        ("", 401, "unknown or has been revoked"),
    ]:
        page = visitor.ask("/sign-in?name=Zo%C3%AB", {"token": token})
        assert (page.status, words in page.text) == (status, True)
        assert 'action="./sign-in?name=Zo%C3%AB"' in page.text
    done = visitor.ask("/sign-in?name=Zo%C3%AB", {"token": f" {site.token}  Dr Zoë\n"})
    assert done.headers["Location"] == "participant?name=Zo%C3%AB"
    assert done.headers["Set-Cookie"].split("; ")[1:] == [
        "HttpOnly",
        "Max-Age=43200",
        "SameSite=lax",
    ]
    assert "Dr Zoë" in visitor.ask().text


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_password_works_with_any_name_and_stray_spaces(site, encoding):
    basic = base64.b64encode(f"Zoë:{site.token} ".encode(encoding)).decode()
    program = Visitor(site.server, Authorization=f"Basic {basic}", Accept="*/*")
    assert {program.ask(it).status for it in ("/", "/v1/overview", "/v1/export.csv")} == {200}
    assert program.ask(Authorization="Basic é=").status == 401


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_session_spans_receivers_and_ends_at_sign_out_or_revocation(database):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        archive = stack.enter_context(closing(Archive(database)))
        options = [(), ("--behind-proxy",)]
        one, two = pool.map(lambda it: stack.enter_context(receiver(database, *it)), options)
        token, visitor = researcher(archive), Visitor(two)
        assert "; Secure" in visitor.ask("/sign-in", {"token": token}).headers["Set-Cookie"]
        copy, other = Visitor(one, **visitor.headers), Visitor(one).sign_in(token)
        assert "Nobody is enrolled yet" in copy.ask().text
        visitor.ask("/sign-out", {})
        assert "Your session has ended" in copy.ask().text
        assert other.ask("/v1/export.csv").status == 200
        Coordinator(archive, "set-up").revoke("Dr Zoë", Role.RESEARCHER)
        assert other.ask("/v1/export.csv").status == 401


def test_a_session_expires_shares_its_tokens_rate_and_is_stored_only_as_a_hash(site):
    token, now = researcher(site.archive, "brief"), time.time()
    with site.archive.transaction() as db:
        secret = sessions.start_session(db, token, now - sessions.SESSION_S)
        assert secret not in str(db.execute(session_table.select()).all())
        for _ in range(access.CALLS_A_MINUTE):
            assert sessions.admit_session(db, secret, now - 2) == "brief"
        with pytest.raises(RefusedError, match="in a minute"):
            sessions.admit_session(db, secret, now - 2)
        with pytest.raises(RefusedError, match="has ended"):
            sessions.admit_session(db, secret, now)


def test_the_cookie_is_secure_over_https(site):
    secured = Visitor(site.server, **{"X-Forwarded-Proto": "https"})
    assert "; Secure" in secured.ask("/sign-in", {"token": site.token}).headers["Set-Cookie"]


def test_one_browsers_refusals_do_not_lock_out_another_at_its_address(site, visitor):
    stale = Visitor(site.server, Cookie="edge_agent_session=ended")
    assert 429 in (stale.ask().status for _ in range(2 * limits.REFUSALS_A_MINUTE + 2))
    assert visitor.ask().status == 200


def test_a_session_cannot_upload(visitor):
    assert visitor.ask(PATH, {}).status == 401


@pytest.mark.parametrize(
    "headers",
    [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}],
)
def test_forms_from_another_site_are_refused(site, visitor, headers):
    form = {"action": "withdraw", "from": "2026-01-01", "token": site.token}
    for path in ("/participant?name=fine", "/sign-out", "/sign-in"):
        page = visitor.ask(path, form, **headers)
        assert (page.status, "another site" in page.text) == (403, True)
    assert "In the study" in visitor.ask("/participant?name=fine").text


def test_pages_are_private_and_downloads_have_their_own_names(visitor):
    page = visitor.ask()
    assert page.headers["Cache-Control"] == "no-store"
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; style-src 'sha256-")
    assert "frame-ancestors 'none'" in policy
    links = re.findall('href="(v1/.*?)"', page.text)
    saved = [visitor.ask(f"/{it}").headers.get_filename() for it in links]
    assert saved == ["trial.csv", "events.csv", "dictionary.csv"]


def test_the_json_keeps_its_released_fields_and_says_what_the_page_does(visitor):
    first, *rest = json.loads(visitor.ask("/v1/overview").text)
    released = ("participant", "battery", "observed", "concerns")
    assert [first[it] for it in released] == ["quiet", None, 5, ["gone quiet"]]
    assert 4.9 <= first["days_since_heard"] <= 5.6
    assert first["expected"] in (14, 15)
    [details], page = first["details"], visitor.ask().text
    assert details["evidence"] in page
    assert details["advice"] in page
    fine = next(it for it in rest if it["participant"] == "fine")
    assert [fine[it] for it in (*released, "brushed_share")] == ["fine", 90, 5, [], 1]


def test_search_filters_and_orders(visitor):
    def names(query):
        found = re.findall('class="name".*?<bdi>(.*?)</bdi>', visitor.ask(f"/?{query}").text)
        return [it for it in found if it != "new"]

    assert names("q=+ZOE") == names("show=battery+low") == ["Zoë"]
    assert names("show=today") == ["quiet"]
    assert names("show=this_week") == ["two", "Zoë"]
    assert names("sort=name") == ["fine", "quiet", "two", "Zoë"]
    assert (names("sort=brushing")[0], names("sort=heard")[0]) == ("Zoë", "quiet")
    assert names("q=%25") == names("q=fine&show=ended") == names("show=nonsense") == []
    assert names("sort=nonsense&page=99") == ["quiet", "two", "Zoë", "fine"]
    assert "not valid" in visitor.ask("/?page=x").text
    for name in ("nobody", "", "%00", "x" * 99):
        assert visitor.ask(f"/participant?name={name}").status == 404


def test_pages_hold_everyone_once(tmp_path):
    with closing(Archive(str(tmp_path / "receiver.db"))) as archive:
        Coordinator(archive, "set-up").issue(names := [f"P{it:03}" for it in range(120)])
        everyone = overview(archive, time.time())
    pages = [listing(everyone, "", "", "urgency", it) for it in (1, 2, 3)]
    assert [it.name for page in pages for it in page.rows] == names
    assert pages[2][1:] == (120, 3, 3)


def test_changes_are_logged_under_the_signed_in_name_and_mistakes_change_nothing(site, visitor):
    def post(**form):
        return visitor.ask("/participant?name=fine", form)

    def held():
        return reading.participant(site.archive, "fine")

    before, span = held(), {"action": "missing", "first": "2026-01-01", "last": "2099-01-01"}
    for form, words in [
        (span, "the reason takes text"),
        (span | {"last": "2025-01-01", "reason": "kept"}, 'value="kept"'),
        ({"action": "withdraw", "from": "soon"}, "is not a date"),
        ({"action": "settle", "window": "x"}, "must be a number"),
        ({"action": "settle", "window": "all", "kit": "1"}, "no such conflict"),
        ({"action": "swap", "kit": "9", "on": "2026-01-01"}, "has no kit 9"),
        ({"action": "dates", "start": "2026-02-01", "end": "2026-01-01"}, "before starting"),
        ({"action": "erase"}, "names no action"),
    ]:
        page = post(**form)
        assert (page.status, words in page.text) == (422, True), form
    assert held().actions == before.actions
    assert post(**span, reason="a broken brush").status == 303
    assert set(held().standing.outcomes) == {"x"}
    post(**span, undo=1)
    post(action="withdraw", **{"from": "2026-01-01"})
    assert held().windows == []
    assert "Undo the withdrawal" in visitor.ask("/participant?name=fine").text
    post(action="reinstate")
    assert held().windows == before.windows
    post(action="dates", consent="", start="2026-01-01", end="")
    assert held().standing[1:4] == (None, "2026-01-01", None)
    assert visitor.ask("/participant?name=erased", {"action": "dates"}).status == 404
    assert [it.by for it in held().actions[len(before.actions) :]] == ["Dr Zoë"] * 5
