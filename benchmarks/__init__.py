"""Run from the repository's root, as `python -m benchmarks.NAME`."""

import collarkit  # noqa: F401 (makes the firmware importable as `collar`)
