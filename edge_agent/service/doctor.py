"""Looks for the usual failures, and names the cause and the fix of each."""

import asyncio
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from importlib.util import find_spec
from typing import NamedTuple

from edge_agent.agent import Agent
from edge_agent.agent.backups import Backups
from edge_agent.brush.brands import BRANDS
from edge_agent.brush.paired import Brush
from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import ClockReading, Source, Trust
from edge_agent.config.device import read_adapter
from edge_agent.config.home import Home, PersonFolder
from edge_agent.config.suggestions import with_suggestions_for
from edge_agent.errors import (
    NO_BLUETOOTH,
    AlreadyRunningError,
    EdgeAgentError,
    RadioError,
    StoreError,
)
from edge_agent.notify.notifiers import notifiers
from edge_agent.service.household import sole_daemon
from edge_agent.service.problems import describe_error
from edge_agent.store.deliveries import Status
from edge_agent.sync.upload import Uploader
from edge_agent.system.platform import is_plain_linux, need_bluez

_LOW_DISK_MB, _FULL_DISK_MB = 50, 1
_STALE_DAYS = 3
_LISTEN_S = 3
_SET_THE_TIME = "connect a network, or run `edge-agent clock --set 'YYYY-MM-DD HH:MM'`"


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Finding(NamedTuple):
    check: str
    level: Level
    detail: str
    person: str | None = None


def examine(home: Home) -> Iterator[Finding]:
    reading = DeviceClock(home.clock_path).read()
    everyone = home.everyone()
    device = [*_bluetooth(home), _time_source(reading)]
    device += [_disk(home)] if everyone else []
    device += [_daemon(home)] if everyone and is_plain_linux() else []
    for finding in device:
        yield finding._replace(detail=with_suggestions_for(home, finding.detail))
    for person in everyone or [home]:
        for check, level, detail, _ in _person(person, reading):
            yield Finding(check, level, with_suggestions_for(person, detail), person.name or None)


def _bluetooth(home: Home) -> list[Finding]:
    try:
        need_bluez()
    except RadioError as error:
        return [Finding("bluetooth", Level.WARNING, str(error))]
    if not find_spec("bleak"):
        return [Finding("bluetooth", Level.WARNING, NO_BLUETOOTH)]
    from edge_agent.brush.radio.adapters import blocks

    scan = asyncio.run(_scan(home))
    others = (remedy for _, remedy in blocks() if remedy != scan.detail)
    return [scan, *(Finding("bluetooth", Level.WARNING, remedy) for remedy in others)]


async def _scan(home: Home) -> Finding:
    from edge_agent.brush.radio import Radio

    heard = asyncio.Event()
    try:
        radio = Radio(adapter=read_adapter(home))
        async with radio.scanning(lambda _device, _data: heard.set()):
            with suppress(TimeoutError):
                await asyncio.wait_for(heard.wait(), _LISTEN_S)
        unused = [str(it) for it in await radio.adapters() if it != radio.adapter]
    except EdgeAgentError as error:
        return Finding("bluetooth", Level.PROBLEM, str(error))
    note = f". Not in use: {', '.join(unused)}" if unused else ""
    if heard.is_set():
        return Finding("bluetooth", Level.OK, f"{radio.adapter} scans, and hears devices{note}")
    detail = (
        f"{radio.adapter} scans, but heard no device in {_LISTEN_S} s; switch a brush on and try "
        f"again, and if it is still silent, power the adapter off and on{note}"
    )
    return Finding("bluetooth", Level.WARNING, detail)


def _time_source(reading: ClockReading) -> Finding:
    if reading.source is Source.NETWORK:
        return Finding("clock", Level.OK, "set by the network")
    if reading.source is Source.BATTERY:
        detail = f"kept by a battery clock, with no network; it shows {reading.now:%F %H:%M} UTC"
        return Finding("clock", Level.OK, detail)
    detail = (
        "there is no network time and no battery clock (RTC), so it stops in a power cut; fit an "
        f"RTC or, after each cut, {_SET_THE_TIME}. It shows {reading.now:%F %H:%M} UTC"
    )
    return Finding("clock", Level.WARNING, detail)


def _disk(home: Home) -> Finding:
    free_mb = shutil.disk_usage(home.folder).free / 1e6
    if free_mb >= _LOW_DISK_MB:
        return Finding("disk", Level.OK, f"{free_mb:,.0f} MB free")
    level = Level.PROBLEM if free_mb < _FULL_DISK_MB else Level.WARNING
    return Finding("disk", level, f"the disk is nearly full ({free_mb:.1f} MB); free some space")


def _daemon(home: Home) -> Finding:
    try:
        with sole_daemon(home, wait_s=0):
            detail = "not running; start `edge-agent run`, or install it with `edge-agent service`"
            return Finding("daemon", Level.WARNING, detail)
    except AlreadyRunningError:
        return Finding("daemon", Level.OK, "running")
    except (StoreError, OSError):
        detail = f"it cannot write in {home.folder}; check the disk and owner"
        return Finding("daemon", Level.PROBLEM, detail)


def _person(person: PersonFolder, reading: ClockReading) -> Iterator[Finding]:
    check = "settings"
    try:
        person.config()
        yield Finding(check, Level.OK, str(person.config_path))
        check = "database"
        with Agent.open(person.folder, only_reading=True) as agent:
            agent.check_database()
            yield from (_files(person), *_reminders(agent), *_upstream(agent, reading))
            epoch, brushes = agent.judge_clock(reading), agent.brush_states()
    except Exception as error:
        yield Finding(check, Level.PROBLEM, describe_error(error))
        return
    if epoch.holds_reminders(reading.uptime_s):
        wrong = epoch.trust is Trust.WRONG
        cause = "the clock is wrong" if wrong else "the clock stopped while the power was off"
        yield Finding("time", Level.PROBLEM, f"{cause}, so reminders are held; {_SET_THE_TIME}")
    if not brushes and is_plain_linux():
        yield Finding("brush", Level.PROBLEM, "none is paired; run `edge-agent pair`")
    for brush in brushes:
        yield from _brush(brush, reading.now)


def _reminders(agent: Agent) -> Iterator[Finding]:
    names, command = list(notifiers(agent.config, "")), agent.config.notify_command
    latest = (each for name, each in agent.deliveries().latest().items() if name in names)
    failed = [each for each in latest if each.status is Status.FAILED]
    if names == ["console"]:
        detail = "reminders are only printed; set ntfy_url, or another notifier"
        yield Finding("reminders", Level.WARNING, detail)
    elif command and not shutil.which(os.path.expanduser(command[0])):  # noqa: PTH111
        detail = f"{command[0]} is not a program here; install it, or correct notify_command"
        yield Finding("reminders", Level.PROBLEM, detail)
    elif not failed:
        yield Finding("reminders", Level.OK, f"sent by {', '.join(names)}")
    for each in failed:
        detail = f"the last by {each.notifier} failed ({each.detail}); try `edge-agent notify`"
        yield Finding("reminders", Level.WARNING, detail)


def _upstream(agent: Agent, reading: ClockReading) -> Iterator[Finding]:
    if agent.config.upstream_url and not agent.config.upstream_token:
        detail = "there is no token; run `edge-agent set upstream_token`"
        yield Finding("sync", Level.PROBLEM, detail)
    elif agent.config.upstream_url:
        waiting, refused, _, problem = Uploader(agent, reading).sync_status()
        advice = problem or "`edge-agent sync` sends now"
        detail = f"{waiting} waiting and {refused} refused; {advice}"
        yield Finding("sync", Level.WARNING if problem or refused else Level.OK, detail)


def _files(person: PersonFolder) -> Finding:
    path = person.database_path
    if not os.access(path, os.W_OK):
        return Finding("database", Level.PROBLEM, f"{path} is read-only; check the disk and owner")
    others_may = path.stat().st_mode & person.folder.stat().st_mode & 0o077
    if others_may and sys.platform != "win32":  # whose permissions are not these bits
        return Finding("database", Level.WARNING, f"others can read it; run `chmod 600 {path}`")
    backups = Backups(person).newest_first()
    return Finding("database", Level.OK, f"sound, with {len(backups)} backed up")


def _brush(brush: Brush, now: datetime) -> Iterator[Finding]:
    name = f"{BRANDS[brush.brand].title} {brush.address}"
    if brush.battery_is_low:
        yield Finding("battery", Level.WARNING, f"{name} is at {brush.battery}%; charge it")
    if not BRANDS[brush.brand].connects:
        yield Finding("brush", Level.OK, f"{name} keeps no history, so keep it in range")
        return
    days = abs(now.timestamp() - (brush.reached_at or 0)) / 86400
    read = f"was last read {days:.1f} days ago" if brush.reached_at else "has never been read"
    if brush.problem or days > _STALE_DAYS:
        advice = brush.problem or "wake it near this device while the daemon runs"
        yield Finding("brush", Level.WARNING, f"{name} {read}: {advice}")
    else:
        yield Finding("brush", Level.OK, f"{name} {read}")
