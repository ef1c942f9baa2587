# From frames to the numbers that describe a window.
