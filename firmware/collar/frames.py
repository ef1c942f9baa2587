# The unit of data. A frame is ax, ay, az, gx, gy, gz as big-endian int16, as the FIFO gives it.

RATE_HZ = 100
FRAME_BYTES = 12
SECOND_BYTES = RATE_HZ * FRAME_BYTES
COUNTS_PER_G = 2048  # at +-16 g
COUNTS_PER_10_DPS = 164  # at +-2000 deg/s
