"""Sleep and daily activity: from a recording, or from collars' journals through a database."""
