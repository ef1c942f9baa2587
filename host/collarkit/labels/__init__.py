"""Labels from video: reading them, lining them up with the sensor, and comparing two coders."""
