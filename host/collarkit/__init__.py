"""Train, flash and read dog-behaviour collars. `collarkit.cli` is a thin layer over the rest."""

from collarkit.firmware import register_firmware

register_firmware()
