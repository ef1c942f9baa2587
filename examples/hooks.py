# Lights an LED on GPIO 4 while the dog runs, and for a second after a shake.
# Install it with `collar flash --hooks examples/hooks.py`.

from machine import Pin

led = Pin(4, Pin.OUT, value=0)


def on_label(label: str, confidence: float) -> None:
    led.value(label == "running")


def on_event(label: str, confidence: float) -> None:
    if label == "shaking":
        led.value(1)  # the next label puts it out, so nothing has to wait here
