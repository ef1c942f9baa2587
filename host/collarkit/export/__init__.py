"""Turns a fitted estimator into integers, MicroPython source and a model folder."""
