"""From labelled recordings to a validated model, and running a model on recordings."""
