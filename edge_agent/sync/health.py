"""What a kit says of itself in each request, so that a coordinator can tell what is wrong."""

from datetime import datetime
from enum import StrEnum
from importlib.metadata import version
from typing import Any

from edge_agent.agent import Agent
from edge_agent.brush.brands import BRANDS
from edge_agent.brush.paired import is_low, lowest_battery
from edge_agent.clock.trust import ClockReading

_SILENT_S = 7 * 3600  # a scanner that works logs its listening at least every six hours


class Host(StrEnum):
    DAEMON = "daemon"
    PHONE = "phone"  # any host that rings its own alarms


class Radio(StrEnum):
    LISTENING = "listening"
    SILENT = "silent"  # the brushes broadcast, and no scanner has worked lately
    UNUSED = "unused"  # nothing depends on a scanner, so its state is not known


def health(agent: Agent, reading: ClockReading) -> dict[str, Any]:
    config, brushes, now = agent.config, agent.brush_states(), reading.now
    with agent.study() as study:
        is_phone = study.rings_alarms()
        enrolled = study.may_randomise(config.calendar.window_at(now.timestamp()))
    read = [it for it in brushes if it.battery is not None and it.reached_at]
    last_read = max(read, key=lambda it: it.reached_at or 0, default=None)
    offset = now.astimezone(config.zone).utcoffset()
    said = {
        "at": int(now.timestamp()),
        "version": version("toothbrush-edge-agent"),
        "clock": agent.judge_clock(reading).trust,
        "brushes": len(brushes),
        "unreachable": sum(bool(brush.problem) for brush in brushes),
        "battery": lowest_battery(brushes, now.timestamp()),
        "last_battery": last_read and last_read.battery,
        "last_battery_at": last_read and int(last_read.reached_at or 0),
        "utc_offset_s": int(offset.total_seconds()) if offset else 0,
        "host": Host.PHONE if is_phone else Host.DAEMON,
        "notifier": is_phone or config.has_notifier,
        "randomising": config.randomises and enrolled,
        "radio": Radio.UNUSED if is_phone else _radio(agent, now),
    }
    return {name: value for name, value in said.items() if value is not None}


def condition(said: dict[str, Any]) -> str:
    """The part of a kit's health whose change a coordinator should hear of at once."""
    states = ("clock", "brushes", "notifier", "randomising", "radio")
    return " ".join(map(str, [*map(said.get, states), is_low(said.get("battery"))]))


def _radio(agent: Agent, now: datetime) -> Radio:
    if (until := agent.listened_until()) and (now - until).total_seconds() < _SILENT_S:
        return Radio.LISTENING
    brands = [BRANDS[brush.brand] for brush in agent.brush_states()]
    return Radio.SILENT if brands and all(it.broadcasts for it in brands) else Radio.UNUSED
