"""Finding collars, talking to them and installing on them."""
