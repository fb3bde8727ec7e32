"""The person's report in real Chromium, with each number worked out again from the log."""

import random
import re
import shlex
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from statistics import median

import pytest

from edge_agent import Agent, Brushing
from edge_agent.config.checks import BEST
from edge_agent.decide.decision import Result
from edge_agent.hosts import demo
from edge_agent.report import habits
from edge_agent.report.period import read_period
from edge_agent.report.person import write_report
from edge_agent.store.deliveries import Delivery, Status
from tests.helpers import local
from tests.report import lives
from tests.report.lives import agent_with, changed, days, live, remember, usually

pytest_plugins = ["tests.rig.browser"]

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
LIVES = [
    lives.one_day,
    lives.all_failed,
    lives.paused,
    lives.imported_with_skips,
    lives.three_years,
    lives.trial,
    lives.unchecked_clock,
    lives.night_worker,
    lives.everything,
]
CALENDAR = """return [...document.querySelectorAll("#calendar time")].map(it =>
    [it.dateTime, it.parentNode.cellIndex,
    ...[...it.parentNode.querySelectorAll("i")].map(it => it.ariaLabel)])"""


@pytest.fixture
def show(browser, tmp_path):
    def show(agent, now, days=90):
        write_report(agent, now, tmp_path / "page.html", f"{agent.config.name}'s brushing", days)
        return browser.open(tmp_path / "page.html")

    return show


def numbers(text):
    return [int(it.replace(",", "")) for it in re.findall(r"\d+(?:,\d{3})*", text)]


def rows(page, table):
    script = """return [...document.querySelectorAll(arguments[0])]
        .map(it => [...it.cells].map(it => it.innerText))"""
    found = page.run(script, f"#{table} tr:has(td)")
    return {name: numbers(" ".join(cells)) for name, *cells in found}


def spelled(day):
    return f"{day.day} {day:%b %Y}"


class Log:
    """The log in dates and clock times, by none of the report's code. A half is (day, evening)."""

    def __init__(self, agent, now, days):
        self.config, self.starts = agent.config, agent.config.calendar.shifts[0] * HOUR + 4 * HOUR
        today = self.half(now.astimezone(agent.config.zone))[0]
        outcomes = {self.named(row.window): row.outcome for row in agent.windows()}
        first = max(min(outcomes)[0], today - days * DAY)
        self.days = [first + number * DAY for number in range((today - first).days)]
        self.halves = [(day, evening) for day in self.days for evening in (0, 1)]
        inside = [it for it in agent.brushings() if first <= self.half(it.start)[0] < today]
        self.brushings = [it for it in inside if not 0 < (it.duration_s or 0) < 15]
        self.buzzes, self.dated = len(inside) - len(self.brushings), defaultdict(list)
        for it in self.brushings:
            if it.clock_unchecked or not it.time_uncertain:
                self.dated[self.half(it.start)].append(it.start.replace(tzinfo=None))
        self.states = [
            "brushed" if self.dated[it] else {"missed": "missed"}.get(outcomes.get(it), "not known")
            for it in self.halves
        ]
        self.decisions = [it for it in agent.decisions() if self.named(it.window)[0] < today]

    def half(self, at):
        shifted = at.replace(tzinfo=None) - self.starts
        return shifted.date(), shifted.hour // 12

    def named(self, window):
        return date(1970, 1, 1) + window // 2 * DAY, window % 2

    def at(self, window, hour):
        day, evening = self.named(window)
        return datetime.combine(day, time(4)) + timedelta(
            seconds=round(3600 * (12 * evening + hour))
        )


def check_layout(page):
    assert page.overflowing() == page.broken_numbers() == []
    assert [paper for paper in ("A4", "Letter") if len(page.printed(paper)) > 2] == []
    assert page.run("return document.querySelectorAll('script, link, [src], [href]').length") == 0
    assert all(page.texts("section, dd, figure, .tile"))
    assert not re.search(
        r"(?<![\d,])1 (days|mornings|evenings|brushings|were)|[a-z]\.\w", page.text()
    )


def check_windows(page, log):
    count, [brushed, total] = Counter(log.states), numbers(page.text("#brushed"))
    assert (brushed, total) == (count["brushed"], 2 * len(log.days))
    others = [count[it] for it in ("missed", "not known") if count[it]]
    assert numbers(page.text("#not-brushed")) == (others or [0])
    assert f"{spelled(log.days[-1])}: {len(log.days):,} day" in page.text("#period")
    assert page.text("#period").startswith(spelled(log.days[0]))
    unknown = numbers(page.text("#unknown")) or [0]
    assert unknown[0] == count["not known"] == sum(unknown[1:] or unknown)

    cells = page.run(CALENDAR)
    assert len(cells) >= min(len(log.days), 90)
    pairs = list(zip(log.days, log.states[::2], log.states[1::2], strict=True))
    assert [
        [day, column, *(it.split(",")[0] for it in marks)] for day, column, *marks in cells
    ] == [[str(day), day.weekday(), *states] for day, *states in pairs[-len(cells) :]]
    assert bool(page.texts("#overview")) == (len(cells) < len(log.days))
    for part, name in enumerate(["morning", "evening"]):
        if missed := [day for day, *states in pairs if states[part] == "missed"]:
            total, listed = re.search(rf"(\d+) {name}.*?: (.*?)\.", page.text("#missed")).groups()
            assert int(total) == len(missed)
            assert re.findall(r"\w+ \d+ \w+", listed) == [
                f"{it:%a} {it.day} {it:%b}" for it in missed[-6:]
            ]

    runs = "".join("x" if states == ["brushed"] * 2 else " " for _, *states in pairs).split(" ")
    assert numbers(page.text("#in-a-row"))[0] == len(runs[-1])
    if (longest := max(map(len, runs))) > len(runs[-1]):
        assert f"longest here was {longest} day" in page.text("#streak")
    if (half := len(log.days) // 2) >= 7:
        early, late = (
            it.count("brushed") for it in (log.states[: 2 * half], log.states[-2 * half :])
        )
        assert numbers(page.text("#trend"))[:5] == [early, 2 * half, half, late, half]


def check_brushings(page, log):
    text, lengths = page.text("#length"), [it.duration_s for it in log.brushings if it.duration_s]
    typical = list(divmod(int(median(lengths)), 60)) if lengths else []
    assert numbers(page.text("#typical")) == typical
    if len(lengths) > 1:
        assert f"{sum(it >= 120 for it in lengths):,} of {len(lengths):,} brushings lasted" in text
        pressures = [it.high_pressure_s for it in log.brushings if it.high_pressure_s is not None]
        assert f"least {sum(map(bool, pressures)):,} of {len(pressures):,} brushings." in text
    assert (f"{log.buzzes} buzz" in text) == bool(log.buzzes)
    if len(log.days) < 7 or log.config.routines or log.config.weekend_morning:
        return
    checked = {log.half(it.start): it.start for it in log.brushings if not it.time_uncertain}
    recent = log.halves[: log.halves.index(max(checked)) + 1][-56:]
    for part, shown in enumerate(page.texts("#usual b")):
        own = [checked[it] for it in recent if it in checked and it[1] == part]
        minutes = median(60 * it.hour + it.minute + it.second / 60 for it in own)
        assert abs(60 * int(shown[:2]) + int(shown[3:]) - minutes) <= 2.5


def check_reminders(page, log):
    """For a host that delivers at the planned time."""
    names = {"failed": "Failed", "paused": "Reminders were", "not_drawn": "Held back by the trial"}
    expected, hits, scored = defaultdict(lambda: [0, 0]), Counter(), 0
    for it in log.decisions:
        starts = log.dated[log.named(it.window)]
        steps = [(it.result, it.hour), (it.follow_up_result, it.follow_up_hour)]
        sent = [log.at(it.window, hour) for result, hour in steps if result == "sent"]
        for column, (result, _) in enumerate(step for step in steps if step[0]):
            name = names.get(result, "Not needed")
            if result == "sent":
                until = min([sent[column] + 2 * HOUR, *sent[column + 1 :]])
                name = "Did not brush" if not starts else "Had already"
                name = "Brushed later" if starts and starts[-1] > sent[column] else name
                name = (
                    "Brushed within" if any(sent[column] < at <= until for at in starts) else name
                )
            expected[name][column] += 1
            expected["All"][column] += 1
        usual = log.at(it.window, log.config.usual_hour(it.window))
        scored += bool(starts)
        for row, prompts in enumerate([sent, [usual], [usual - HOUR]]):
            waits = [(at - prompt) / HOUR for at in starts for prompt in prompts]
            hits.update((row, limit) for limit in (2, 0.5) if any(0 < it <= limit for it in waits))
    shown = rows(page, "fates")
    assert len(shown) == len(expected)
    for name, counts in shown.items():
        [own] = (own for start, own in expected.items() if name.startswith(start))
        assert [*counts, 0][:2] == own, name
    delivered = sum((it.result == "sent") + (it.follow_up_result == "sent") for it in log.decisions)
    in_time = sum(expected["Brushed within"])
    assert numbers(page.text("#reminded"))[:2] == [delivered, in_time] or not delivered
    if delivered and scored >= 10:
        assert numbers(page.text("#compared")) == [scored]
        assert [*rows(page, "timeliness").values()] == [
            [hits[it, 2], hits[it, 0.5]] for it in range(3)
        ]
    else:
        assert not page.texts("#timeliness")


@pytest.mark.parametrize("life", LIVES, ids=lambda it: it.__name__)
def test_the_page_fits_and_each_number_is_the_logs(life, show):
    agent, now = life()
    page, log = show(agent, now, 3650), Log(agent, now, 3650)
    check_layout(page)
    check_windows(page, log)
    check_brushings(page, log)
    if life is not lives.everything:
        return check_reminders(page, log)
    *groups, total = rows(page, "fates").values()
    assert len(groups) >= 11
    assert [*map(sum, zip(*groups, strict=True))] == total
    assert total[0] == len(log.decisions)
    # There is room for the few sentences and rows that even this life lacks.
    page.run("""document.querySelector("#clock").innerHTML += "<br>more".repeat(7);
        document.querySelector("#fates").innerHTML += "<tr><td>more".repeat(6)""")
    assert len(page.printed("Letter")) == 2
    for period in (1, 90, 124, 36500):
        check_layout(page := show(agent, now, period))
        check_windows(page, Log(agent, now, period))


def test_the_demos_page_has_every_window_of_its_log(browser, tmp_path, monkeypatch):
    logs = []

    def write_and_keep(agent, now, out, title, days):
        write_report(agent, now, out, title, days)
        logs.append(Log(agent, now, days))

    monkeypatch.setattr(demo, "write_report", write_and_keep)
    demo.run_demo(report=tmp_path / "demo.html")
    page = browser.open(tmp_path / "demo.html", dark=True)
    assert page.text("#brushed").startswith("133 of 140")
    assert "Mornings moved earlier" in page.text("#trend")
    assert len(page.texts("#charts figure:not(:last-child) .dot")) == 133
    check_layout(page)
    for check in (check_windows, check_brushings, check_reminders):
        check(page, logs[0])


def test_a_new_person_gets_words_and_no_figures(show):
    agent, now = lives.new()
    check_layout(page := show(agent, now))
    assert "Nothing has been logged yet" in page.text()
    agent.add_brushing(local("2026-03-02 07:31"), 119.6)
    assert "Brushed this morning at 07:31, for 1 min 59 s." in show(agent, now).text("#today")
    assert not page.texts("svg, table, .tile")


@pytest.mark.parametrize(("life", "word"), [(lives.all_failed, "failed"), (lives.paused, "paused")])
def test_reminders_that_never_went_out_earn_no_praise(life, word, show):
    page = show(*life())
    assert re.match(rf"None was delivered\..* 29 (were )?{word}", page.text("#reminded"))
    assert "within" not in page.text().lower()
    assert not page.texts(".reminder")


@pytest.mark.parametrize(
    ("notifier", "status", "group"),
    [
        ("ntfy", Status.DELIVERED, "Did not brush"),
        ("ntfy", Status.SENDING, "No word that it arrived"),
        ("console", Status.DELIVERED, "Only printed by edge-agent itself"),
    ],
)
def test_a_reminder_counts_as_delivered_only_if_a_notifier_took_it(notifier, status, group, show):
    def deliver(reminder, now):
        agent.deliveries().record(Delivery(reminder.id, notifier, status), now)

    agent = agent_with(follow_up=False)
    page = show(agent, live(agent, days(1), lambda _: [], deliver))
    assert rows(page, "fates") == {group: [2], "All that were planned": [2]}


@pytest.mark.parametrize("result", [*Result, None])
def test_every_result_has_a_named_group(result, show):
    agent, now = lives.one_day()
    agent._log.connection.db.execute(
        f"update results set result = '{result}'" if result else "delete from results"
    )
    *groups, total = rows(show(agent, now), "fates").values()
    assert sum(it[0] for it in groups) == total[0] == 2


def test_skips_in_an_import_are_unknown_and_nobodys_fault(show):
    page = show(*lives.imported_with_skips())
    assert "nothing was recorded" in page.text("#unknown")
    assert page.text("#trend").startswith("Too much is unknown")
    assert not re.search("agent|device", page.text())


def test_an_old_log_shows_its_last_days_and_says_that_there_is_more(show):
    agent, now = lives.imported_with_skips()
    now += 400 * DAY
    text = show(agent, now, 30).text("#period")
    assert text.startswith("2 Apr 2026 to 1 May 2026: 30 days. Nothing was logged from then")
    assert "to 2 Mar 2026; add --days 461 " in text
    assert show(agent, now, 461).text("#period") == "2 Mar 2026 to 5 Jun 2027: 461 days."


def test_a_long_periods_bars_hold_every_window(show):
    page = show(*lives.three_years(), 3650)
    script = """return [...document.querySelectorAll(arguments[0])].reduce((sum, it) =>
        sum + parseFloat(it.getAttribute("width")) / 80 * it.getAttribute("height") / 50, 0)"""
    for bars, tile in ((".share", "#brushed"), (".bad", "#not-brushed")):
        drawn = 1095 * page.run(script, f"#overview figure {bars}")
        assert drawn == pytest.approx(numbers(page.text(tile))[0], rel=0.01)
    assert page.text("#trend").startswith("Brushing more often")
    assert re.search(
        r"07:\d\d in the morning \(09:\d\d on Saturdays and Sundays\)", page.text("#usual")
    )


def test_times_that_nothing_vouches_for_are_marked(show):
    agent, now = lives.unchecked_clock()
    page, since = show(agent, now), date(2026, 3, 10)
    unchecked = sum(it.clock_unchecked for it in agent.brushings())
    said = f"Since 10 Mar 2026, {unchecked} brushings and {16 - unchecked} misses"
    assert page.text("#clock").startswith(said)
    assert "edge-agent clock --set" in page.text("#clock")
    assert "The time of 1 brushing around 6 Mar 2026 is only a guess" in page.text("#clock")
    for day, _, *marks in page.run(CALENDAR):
        assert ["unchecked" in it for it in marks] == [day >= str(since)] * 2
    checked = sum(not it.time_uncertain for it in agent.brushings())
    assert len(page.texts("#charts figure:not(:last-child) .dot")) == checked


def test_a_night_workers_day_is_their_own_and_a_name_is_text(show):
    page = show(*lives.night_worker())
    assert page.text("h1") == f"{lives.MARKUP}'s brushing"
    assert re.search(r"1[67]:\d\d after getting up and 0[89]:\d\d before bed", page.text("#usual"))
    assert "Each day starts at 13:00" in page.text("#day-starts")


@pytest.mark.parametrize("settings", [{}, {"probability": 0.5}])
def test_a_buzz_is_no_brushing_and_a_streak_stops_at_an_unseen_day(settings, show):
    agent = agent_with(**settings)
    person = usually(agent, skips=0)
    remember(agent, days(1), changed(person, duration_s=5))
    remember(agent, days(4, 1), person)
    page = show(agent, remember(agent, days(2, 6), person))
    assert page.text("#not-brushed") == "2 missed, and 2 not known"
    assert "2 days in a row, since a day that is not fully known" in page.text("#streak")
    assert "2 buzzes" in page.text("#length")


def test_an_open_windows_draw_changes_nothing_on_the_page(tmp_path):
    pages, results = set(), set()
    for probability in (0.001, 0.999):
        agent, _ = lives.trial()
        agent.configure(replace(agent.config, probability=probability))
        agent.tick(start := local("2026-03-22 04:00"))
        agent.tick(due := agent.next_wake(start))
        agent.add_brushing(local("2026-03-22 09:00"))
        write_report(agent, due + 4 * HOUR, tmp_path / "page.html", "", 90)
        pages.add((tmp_path / "page.html").read_text())
        results.add(agent.decisions()[-1].result)
    assert (len(pages), results) == (1, {"sent", "not_drawn"})


def test_best_is_suggested_only_where_it_does_clearly_better(show):
    def suggestion(then=None, **settings):
        agent = agent_with(name=lives.MARKUP, **settings)
        now = live(agent, days(30), usually(agent, late_h=lambda _: -1))
        agent.configure(replace(agent.config, **then or {}))
        return show(agent, now).text("#best"), Log(agent, now, 90)

    text, log = suggestion(timing="usual")
    scored = [it for it in log.decisions[14:] if log.dated[log.named(it.window)]]
    in_time = sum(log.dated[log.named(it.window)][0] > log.at(it.window, it.hour) for it in scored)
    total, _, best, present = numbers(text)
    assert (total, present) == (len(scored), in_time)
    assert present + 10 < best <= total
    command = shlex.split(text.split("run ")[1].removesuffix("."))
    assert command == ["edge-agent", "init", "--best", "--person", lives.MARKUP]
    assert not suggestion(timing="usual-offset", offset_h=2)[0]
    assert not suggestion(timing="usual", probability=0.5)[0]
    assert not suggestion(BEST, timing="usual")[0]


def test_a_steady_habit_is_seldom_given_a_trend_or_a_weekend():
    claims = 0
    for seed in range(60):
        agent = agent_with()
        person = usually(agent, seed, skips=0.3, sd_h=0.8)
        period = read_period(
            agent, remember(agent, days(random.Random(seed).randint(14, 40)), person), 90
        )
        trend, [usual] = (
            habits.trend(period, agent.config),
            habits.usual_times(period, agent.config).values(),
        )
        claims += any(
            [trend.direction, trend.duration_s, trend.hours, *(it.weekend_hour for it in usual)]
        )
    assert claims <= 5


def test_gaps_make_no_trend():
    agent = agent_with()
    remember(agent, days(20), usually(agent, skips=0.5), listened=False)
    period = read_period(agent, remember(agent, days(20, 20), usually(agent, skips=0)), 90)
    assert habits.trend(period, agent.config).direction is None


def test_the_calendars_marks_need_no_background_or_colour(show):
    script = """return [...document.querySelectorAll("#calendar .key i")].map(mark =>
        ["::before", "::after"].map(part => getComputedStyle(mark, part))
        .map(it => [it.content, it.borderTopWidth, it.borderRadius, it.backgroundColor]).join())"""
    shapes = show(*lives.unchecked_clock()).run(script)
    assert len(set(shapes)) == len(shapes) >= 4
    assert all(it.count("rgba(0, 0, 0, 0)") == 2 for it in shapes)


def test_the_command_writes_it_and_writes_it_again(person, cli, home, browser, tmp_path):
    with Agent.open(home) as agent:
        agent.add_brushings([Brushing(local("2026-03-02 07:30"))])
    for _ in range(2):
        cli("report", "--out", tmp_path / "report.html", "--days", 1)
    assert browser.open(tmp_path / "report.html").text("#brushed").startswith("1 of 2")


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
