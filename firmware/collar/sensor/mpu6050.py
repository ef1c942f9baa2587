# Reads frames from the FIFO of an MPU-6050 that mpu6050_setup.py has set up.

from micropython import const

from collar.sensor.sampler import SensorError

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from machine import I2C

_INT_STATUS = const(0x3A)
USER_CTRL = const(0x6A)
_FIFO_COUNT = const(0x72)
_FIFO_R_W = const(0x74)

FIFO_ON = const(0x40)
OVERFLOW = const(0x10)


class Fifo:
    def __init__(self, bus: "I2C", address: int, name: str, size: int, frame_bytes: int) -> None:
        self.name = name
        self.frame_bytes = frame_bytes  # 6 without the gyro, which halves the time on the bus
        self.most_frames = size // frame_bytes
        self._bus = bus
        self._address = address
        self._byte = bytearray(1)
        self._word = bytearray(2)

    def frames_waiting(self) -> int:
        self._bus.readfrom_mem_into(self._address, _FIFO_COUNT, self._word)
        count = self._word[0] << 8 | self._word[1]
        if count > self.most_frames * self.frame_bytes:
            raise SensorError("the FIFO overflowed")
        return count // self.frame_bytes

    def read_into(self, frames: memoryview) -> None:
        self._bus.readfrom_mem_into(self._address, _FIFO_R_W, frames)

    def check_frames(self) -> None:
        """Raise unless all that was read is sound, for shifted frames look plausible."""
        if self._read(_INT_STATUS) & OVERFLOW:
            raise SensorError("the FIFO overflowed")
        if not self._read(USER_CTRL) & FIFO_ON:
            raise SensorError("the sensor lost power")

    def _read(self, register: int) -> int:
        self._bus.readfrom_mem_into(self._address, register, self._byte)
        return self._byte[0]
