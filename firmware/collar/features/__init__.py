# From frames to the numbers that describe a window.
#
# A set of features has a function of its name in declarations.py, and a module with:
#   VERSION, which is raised when the value of an existing feature changes
#   Features(motion, standing, rest_jerk), with `values`, `restart()` and `step(second)`
# Values are never negative.
