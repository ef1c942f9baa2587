# The MPU-6050, and the relatives sold under its name, read through the FIFO at 100 Hz.
#
#   sensor = MPU6050(I2C(0, sda=21, scl=22, freq=400_000))
#   sensor.start()
#   if sensor.frames_waiting() >= 10:
#       sensor.read_into(ten_frames)
#       sensor.check_frames()

import time

from micropython import const

from collar.frames import FRAME_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import I2C

_SMPLRT_DIV = const(0x19)
_CONFIG = const(0x1A)
_GYRO_CONFIG = const(0x1B)
_ACCEL_CONFIG = const(0x1C)
_ACCEL_CONFIG2 = const(0x1D)
_FIFO_EN = const(0x23)
_INT_ENABLE = const(0x38)
_INT_STATUS = const(0x3A)
_USER_CTRL = const(0x6A)
_PWR_MGMT_1 = const(0x6B)
_PWR_MGMT_2 = const(0x6C)
_FIFO_COUNT = const(0x72)
_FIFO_R_W = const(0x74)
_WHO_AM_I = const(0x75)

_DEVICE_RESET = const(0x80)
_CLOCK_INTERNAL = const(0)
_CLOCK_GYRO_PLL = const(1)
_GYRO_STANDBY = const(0x07)
_FILTER_44_HZ = const(3)
_DIVIDE_TO_100_HZ = const(9)  # from 1 kHz, which is the base rate only with the filter on
_WIDEST_RANGE = const(0x18)
_FIFO_ON = const(0x40)
_FIFO_RESET = const(0x04)
_ACCEL_AND_GYRO = const(0x78)
_OVERFLOW = const(0x10)
_SETTLE_MS = const(100)
_GENUINE = const(0x68)

ADDRESSES = (0x68, 0x69)
CHIPS = {
    0x68: "MPU-6050",
    0x70: "MPU-6500",
    0x71: "MPU-9250",
    0x72: "MPU-6052C",
    0x73: "MPU-9255",
    0x74: "MPU-6515",
    0x78: "MPU-6880",
    0x98: "ICM-20689",
}
# MPU-6886 and ICM-20602 put temperature in every frame, which would shift every channel.
_OTHER_FRAMES = (0x19, 0x12)


class SensorError(Exception):
    pass


class MPU6050:
    def __init__(self, bus: "I2C") -> None:
        self._bus = bus
        self._byte = bytearray(1)
        self._word = bytearray(2)
        self.chip_id = self._find()
        if self.chip_id in _OTHER_FRAMES:
            raise SensorError("chip 0x%02x is no MPU-6050 and is not supported" % self.chip_id)
        self.name = CHIPS.get(self.chip_id) or "unknown chip 0x%02x" % self.chip_id
        self._fifo_bytes = 1024 if self.chip_id == _GENUINE else 512

    def start(self, gyro: bool = True) -> None:
        # A reset of the board does not reach the sensor, whose old settings would survive it.
        self._write(_PWR_MGMT_1, _DEVICE_RESET)
        time.sleep_ms(_SETTLE_MS)
        setup = [
            (_PWR_MGMT_1, _CLOCK_GYRO_PLL if gyro else _CLOCK_INTERNAL),
            (_PWR_MGMT_2, 0 if gyro else _GYRO_STANDBY),
            (_CONFIG, _FILTER_44_HZ),
            (_SMPLRT_DIV, _DIVIDE_TO_100_HZ),
            (_GYRO_CONFIG, _WIDEST_RANGE),
            (_ACCEL_CONFIG, _WIDEST_RANGE),
            (_INT_ENABLE, _OVERFLOW),
        ]
        if self.chip_id != _GENUINE:
            setup.append((_ACCEL_CONFIG2, _FILTER_44_HZ))  # on these, CONFIG filters the gyro only
        for register, value in setup:
            self._write(register, value)
            if register == _PWR_MGMT_1:
                time.sleep_ms(10)
        time.sleep_ms(_SETTLE_MS)
        for register, value in setup:
            if self._read(register) != value:
                raise SensorError("register 0x%02x does not keep its setting" % register)
        self._write(_USER_CTRL, _FIFO_RESET)  # works only while the FIFO is off
        self._write(_USER_CTRL, _FIFO_ON)
        self._write(_FIFO_EN, _ACCEL_AND_GYRO)

    def frames_waiting(self) -> int:
        self._bus.readfrom_mem_into(self.address, _FIFO_COUNT, self._word)
        count = self._word[0] << 8 | self._word[1]
        if count > self._fifo_bytes - self._fifo_bytes % FRAME_BYTES:
            raise SensorError("the FIFO overflowed")
        return count // FRAME_BYTES

    def read_into(self, frames: memoryview) -> None:
        self._bus.readfrom_mem_into(self.address, _FIFO_R_W, frames)

    def check_frames(self) -> None:
        """Raise unless all that was read is sound, for shifted frames look plausible."""
        if self._read(_INT_STATUS) & _OVERFLOW:
            raise SensorError("the FIFO overflowed")
        if not self._read(_USER_CTRL) & _FIFO_ON:
            raise SensorError("the sensor lost power")

    def _find(self) -> int:
        for address in ADDRESSES:
            self.address = address
            try:
                return self._read(_WHO_AM_I)
            except OSError:
                pass
        raise SensorError("no sensor answers at 0x68 or 0x69")

    def _read(self, register: int) -> int:
        self._bus.readfrom_mem_into(self.address, register, self._byte)
        return self._byte[0]

    def _write(self, register: int, value: int) -> None:
        self._byte[0] = value
        self._bus.writeto_mem(self.address, register, self._byte)
