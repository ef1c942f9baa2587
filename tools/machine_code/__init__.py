"""Runs the kernels as mpy-cross compiles them for an ESP32, to check and count them."""
