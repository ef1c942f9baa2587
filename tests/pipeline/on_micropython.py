# Runs the model in the current folder over the file `fifo`, with the heap locked for each step.
# Prints a JSON list for each second: the label, confidence, motion totals and features.

import json
import sys

import micropython
import model

from collar.inference.pipeline import Pipeline

pipeline = Pipeline(model, json.loads(sys.argv[1]))
motion = pipeline.windows.motion
second = bytearray(1200)


def locked_step():
    micropython.heap_lock()
    try:
        return pipeline.step(second)
    finally:
        micropython.heap_unlock()


with open("fifo", "rb") as fifo:
    while fifo.readinto(second):
        ended = locked_step()
        totals = [motion.jerk_sum, motion.jerk_max, motion.still_count, motion.gyro_sum]
        values = list(pipeline.windows.values)
        labeller = pipeline.labeller
        line = [ended, labeller.label, labeller.confidence, totals, values, labeller.event]
        line.append(list(getattr(labeller, "event_scores", ())))
        print(json.dumps(line))
