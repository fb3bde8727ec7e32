"""It rings only while it is open: Toga has no alarms. docs/embedding.md shows Android's own."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import toga
from tzlocal import get_localzone_name

from edge_agent import Companion, Reminder, Schedule


class BrushApp(toga.App):
    def startup(self) -> None:
        self.companion = Companion(self.paths.data)
        self.alarms: dict[int, asyncio.Task[None]] = {}
        self.banner, self.next = toga.Label(""), toga.Label("")
        self.button = toga.Button("I have brushed", on_press=self.brushed)
        self.main_window = toga.MainWindow()
        self.main_window.content = toga.Column(children=[self.banner, self.next, self.button])
        self.main_window.show()

    async def on_running(self) -> None:
        settings = {"timezone": get_localzone_name(), "morning": "07:30", "evening": "22:00"}
        await self.tell(partial(self.companion.configure, settings))

    async def brushed(self, widget: toga.Widget) -> None:
        self.banner.text = "Well done."
        await self.tell(partial(self.companion.brushed, datetime.now(UTC)))

    async def tell(self, call: Callable[[], Schedule]) -> None:
        """Each call writes to disk, so it is kept off the interface's thread."""
        schedule = await asyncio.to_thread(call)
        for id in [*schedule.cancel, *(alarm.id for alarm in schedule.alarms)]:
            if id in self.alarms:
                self.alarms.pop(id).cancel()
        self.alarms |= {
            alarm.id: asyncio.create_task(self.ring(alarm)) for alarm in schedule.alarms
        }
        self.next.text = f"Next: {schedule.alarms[0].at:%A %H:%M}" if schedule.alarms else ""

    async def ring(self, alarm: Reminder) -> None:
        await asyncio.sleep((alarm.at - datetime.now(UTC)).total_seconds())
        del self.alarms[alarm.id]
        self.banner.text = alarm.message
        await self.tell(partial(self.companion.delivered, alarm.id))


def main() -> BrushApp:
    return BrushApp("Brush reminders", "org.example.brushapp")
