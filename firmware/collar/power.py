# How the collar waits between FIFO drains, and what it gives up on a battery.

import time

import machine
from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from collar.clock import Uptime

_TURN_MS = const(100)
_TALKING_TURN_MS = const(20)  # for a second or two after a command, since more will follow
# A drain leaves up to 90 ms of frames in the FIFO, and a clone's holds 420 ms.
_BATTERY_TURN_MS = const(200)
_AWAKE_S = const(30)  # light sleep is deaf to the console, and ends native USB
_UART_DRAIN_MS = const(12)  # to send the 128 bytes in the UART's buffer, which sleep would garble
_BATTERY_HZ = const(80_000_000)
_MOST_RATE_ERROR = const(500)  # 5%, in hundredths of a hertz


class Power:
    def __init__(self, uptime: "Uptime", settings: "dict[str, Any]") -> None:
        self._uptime = uptime
        self._settings = settings
        self._usual_hz = machine.freq()
        self._clock_is_poor = False
        self.configure()
        self.stay_awake()

    def configure(self) -> None:
        self._on_battery = self._settings["power"] == "battery"
        self.may_stop_gyro = self._on_battery and not self._clock_is_poor
        machine.freq(_BATTERY_HZ if self._on_battery else self._usual_hz)

    def stay_awake(self) -> None:
        self._heard_s = self._uptime.seconds

    def _is_talking(self) -> bool:
        return self._uptime.seconds - self._heard_s <= 1

    def check_rate(self, centihertz: int) -> None:
        """Without the gyro the sensor runs on an oscillator that can be 15% off."""
        if centihertz and abs(centihertz - 10_000) > _MOST_RATE_ERROR:
            self._clock_is_poor = True
            self.may_stop_gyro = False

    def rest(self, spent_ms: int, may_be_sending: bool) -> None:
        """Wait out a turn, of which `spent_ms` have gone."""
        if not self._on_battery or self._uptime.seconds - self._heard_s < _AWAKE_S:
            turn_ms = _TALKING_TURN_MS if self._is_talking() else _TURN_MS
            time.sleep_ms(max(turn_ms - spent_ms, 0))
            return
        if may_be_sending:
            time.sleep_ms(_UART_DRAIN_MS)
        machine.lightsleep(max(_BATTERY_TURN_MS - spent_ms, 1))  # 0 would sleep for ever
