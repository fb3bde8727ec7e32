"""Scans, and carries a `Companion`'s steps, with bleak. It asks nothing of BlueZ itself."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from typing import Any

from edge_agent.agent.alarms import Schedule
from edge_agent.brush.brands import recognise
from edge_agent.brush.radio import Radio
from edge_agent.errors import BondError, InputError, RadioError
from edge_agent.hosts.companion import Companion, Progress
from edge_agent.hosts.steps import Action, Step

_RESCAN_S = 25 * 60  # Android all but stops a scan that has run for half an hour


class BleakHost:
    """Use it on the app's event loop. `on_schedule` is given each new schedule."""

    def __init__(self, companion: Companion, on_schedule: Callable[[Schedule], None]) -> None:
        self._companion, self._on_schedule, self._radio = companion, on_schedule, Radio()
        self._devices: dict[str, Any] = {}
        self._heard: asyncio.Queue[tuple[str, Any, datetime]] = asyncio.Queue()

    async def run(self) -> None:
        """Hear and visit paired brushes until it is cancelled. `RadioError` if it cannot scan."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._scan())
                while True:
                    progress = await asyncio.to_thread(self._pass_on, *await self._heard.get())
                    tasks.create_task(self._follow(progress))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def pair(self, brand: str | None = None, address: str | None = None) -> str:
        """Call it while `run` is running. Returns the brush's address."""
        end = await self._follow(await asyncio.to_thread(self._companion.pair, brand, address))
        if end.paired is None:
            raise RadioError(end.problem)
        return end.paired

    async def _scan(self) -> None:
        while True:
            async with self._radio.scanning(self._hear):
                await asyncio.sleep(_RESCAN_S)

    def _hear(self, device: Any, advertisement: Any) -> None:
        if (address := device.address.upper()) in self._devices or recognise(advertisement):
            self._devices[address] = device
            self._heard.put_nowait((address, advertisement, datetime.now(UTC)))

    def _pass_on(self, address: str, heard: Any, at: datetime) -> Progress:
        parts = heard.manufacturer_data, heard.service_data, heard.service_uuids
        return self._companion.advertised(address, heard.local_name, *parts, heard.rssi, at)

    async def _follow(self, progress: Progress) -> Progress:
        async with AsyncExitStack() as connection:
            carrier = _Carrier(self._radio, self._devices, connection)
            while True:
                if progress.schedule:
                    self._on_schedule(progress.schedule)
                if not (step := progress.step):
                    return progress
                try:
                    outcome = await carrier.carry_out(step)
                except RadioError as error:
                    outcome = {"error": str(error), "needs_bond": isinstance(error, BondError)}
                progress = Progress(problem="it was given up")
                with suppress(InputError):  # the brush was forgotten, or is being paired again
                    progress = await asyncio.to_thread(
                        self._companion.step_done, step.id, **outcome
                    )


class _Carrier:
    def __init__(self, radio: Radio, devices: dict[str, Any], connection: AsyncExitStack) -> None:
        self._radio, self._devices, self._connection = radio, devices, connection
        self._link: Any = None

    async def carry_out(self, step: Step) -> dict[str, Any]:
        """Returns the arguments for `step_done`."""
        match step.action:
            case Action.SLEEP:
                await asyncio.sleep(step.seconds)
            case Action.CONNECT:
                self._link = await self._connection.enter_async_context(self._connected(step))
                found = self._link.client.services.characteristics.values()
                return {"characteristics": {it.uuid: it.properties for it in found}}
            case Action.READ:
                return {"value": await self._link.read(step.uuid)}
            case Action.WRITE:
                await self._link.write(step.uuid, step.value)
            case Action.SUBSCRIBE:
                await self._link.subscribe(step.uuid)
            case Action.LISTEN:
                if notified := await self._link.notification(step.seconds):
                    return {"uuid": notified[0], "value": notified[1]}
            case Action.BOND:
                async with self._connected(step) as link:  # Android bonds only over a link
                    await self._radio.call("bonding failed", link.client.pair(), deadlines=6)
            case Action.DISCONNECT:
                await self._connection.aclose()
        return {}

    def _connected(self, step: Step) -> Any:
        return self._radio.connected(self._devices[step.address or ""])
