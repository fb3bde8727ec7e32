"""A plain host: three days on a fast clock, with a dictionary for the system's alarms.

Run it as `python host.py FOLDER`.
"""

import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from edge_agent import Companion, Reminder, Schedule

alarms: dict[int, Reminder] = {}


def apply(schedule: Schedule) -> None:
    for id in schedule.cancel:
        alarms.pop(id, None)
    alarms.update({alarm.id: alarm for alarm in schedule.alarms})


now = datetime(2027, 3, 1, 6, tzinfo=ZoneInfo("Europe/London"))
companion = Companion(sys.argv[1])
settings = {"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"}
apply(companion.configure(settings, now))

for _ in range(3 * 24 * 60):
    now += timedelta(minutes=1)
    for alarm in [alarm for alarm in alarms.values() if alarm.at <= now]:
        print(f"{now:%a %H:%M}", alarms.pop(alarm.id).message)
        apply(companion.delivered(alarm.id, now))
    if f"{now:%a %H:%M}" in ("Mon 07:40", "Mon 22:05", "Tue 07:35", "Tue 19:00"):
        print(f"{now:%a %H:%M}", "(brushed)")
        apply(companion.brushed(now, duration_s=120, now=now))
