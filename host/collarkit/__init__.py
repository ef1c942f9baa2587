"""Train, flash and read dog-behaviour collars. `collarkit.cli` is a thin layer over the rest."""

from collarkit.firmware import register_firmware
from collarkit.published import published_recipes
from collarkit.training.options import RECIPE_SOURCES

register_firmware()
RECIPE_SOURCES.append(published_recipes)
