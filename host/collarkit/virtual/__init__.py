"""A virtual collar: the unmodified firmware on real MicroPython."""
