"""The air around a virtual collar: bumble's controllers, one for the board and one for each host.

The board's simulated `bluetooth` module speaks to it in lines of JSON, and hosts in HCI.
"""

import asyncio
import json
import logging
import secrets
import socket
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from bumble import gatt, hci
from bumble.controller import Controller
from bumble.core import BaseBumbleError
from bumble.device import Device
from bumble.host import Host
from bumble.link import LocalLink
from bumble.transport.common import AsyncPipeSink, PacketParser, StreamPacketSink

logging.getLogger("bumble").setLevel(logging.CRITICAL)  # it warns of each packet that comes late

_PUBLIC_ADDRESS = hci.Address("F0:00:00:00:00:02")
_ADVERTISE_EVERY_MS = 30  # in real time, whatever the board's speed


class Air:
    """It runs in a thread of its own until `close`. Hosts connect to the socket at `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.advertised: list[tuple[str, bytes]] = []
        """The address and the data of each advertisement, as anyone nearby would hear them."""
        self.board_end, self._air_end = socket.socketpair()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen()
        self._link: Any = LocalLink()  # type: ignore[no-untyped-call]
        self._characteristics: dict[int, Any] = {}
        self._connection: Any = None
        self._thread = threading.Thread(target=asyncio.run, args=(self._run(),), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.board_end.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self.board_end.close()

    async def _run(self) -> None:
        controller: Any = Controller("collar", link=self._link)
        host = Host(controller, AsyncPipeSink(controller))
        self._device: Any = Device(address=_PUBLIC_ADDRESS, host=host)
        self._device.on("connection", self._on_connection)
        await self._device.power_on()
        orders, self._to_board = await asyncio.open_unix_connection(sock=self._air_end)
        server = await asyncio.start_unix_server(self._serve_host, sock=self._listener)
        with suppress(ConnectionError):
            async for line in orders:
                with suppress(BaseBumbleError):  # the host may have left just now
                    await self._obey(*json.loads(line))
        server.close()
        self._to_board.close()

    async def _obey(self, order: str, *details: Any) -> None:
        device = self._device
        if order == "config":
            device.gatt_server.max_mtu = details[0]
        elif order == "new address":
            device.random_address = hci.Address(secrets.token_bytes(5) + b"\x20")
            command = hci.HCI_LE_Set_Random_Address_Command(random_address=device.random_address)
            await device.send_command(command)
        elif order == "service" and not self._characteristics:  # each boot offers it again
            self._add_service(*details)
        elif order == "advertise":
            data = bytes.fromhex(details[0])
            self.advertised.append((str(device.random_address), data))
            await device.start_advertising(
                advertising_data=data,
                advertising_interval_min=_ADVERTISE_EVERY_MS,
                advertising_interval_max=_ADVERTISE_EVERY_MS,
            )
        elif order == "notify" and self._connection:
            characteristic, data = self._characteristics[details[0]], bytes.fromhex(details[1])
            await device.notify_subscriber(self._connection, characteristic, data, force=True)
        if order in ("stop advertising", "off"):
            await device.stop_advertising()
        if order in ("disconnect", "off") and self._connection:
            await self._connection.disconnect()

    def _add_service(self, uuid: str, characteristics: list[tuple[int, str, int]]) -> None:
        for handle, each_uuid, flags in characteristics:
            value: Any = gatt.CharacteristicValue(write=partial(self._on_write, handle))
            properties = gatt.Characteristic.Properties(flags)
            self._characteristics[handle] = gatt.Characteristic(
                each_uuid, properties, "WRITEABLE", value
            )
        self._device.add_service(gatt.Service(uuid, list(self._characteristics.values())))

    def _on_connection(self, connection: Any) -> None:
        self._connection = connection
        self._tell_board("connected")
        connection.on("connection_att_mtu_update", lambda: self._on_mtu(connection.att_mtu))
        connection.on("disconnection", self._on_disconnection)

    def _on_mtu(self, mtu: int) -> None:
        self._tell_board("mtu", mtu)

    def _on_write(self, handle: int, connection: Any, data: bytes) -> None:
        self._tell_board("written", handle, data.hex())

    def _on_disconnection(self, reason: int) -> None:
        self._connection = None
        self._tell_board("disconnected")

    def _tell_board(self, *event: object) -> None:
        self._to_board.write(json.dumps(event).encode() + b"\n")

    async def _serve_host(self, reader: asyncio.StreamReader, writer: Any) -> None:
        controller: Any = Controller("host", link=self._link)
        controller.set_packet_sink(StreamPacketSink(writer.transport))
        parser = PacketParser(controller)
        with suppress(ConnectionError, asyncio.CancelledError):
            while data := await reader.read(4096):
                parser.feed_data(data)
            controller.set_packet_sink(None)
            if controller.le_connections:  # its program was killed
                await self._obey("disconnect")
                await asyncio.sleep(0)
        self._link.remove_controller(controller)
        writer.close()
