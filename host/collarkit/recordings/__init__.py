"""Recordings: reading what people bring, as the frames that a collar would see."""
