# The board around the firmware. This package runs inside MicroPython, never on CPython.
