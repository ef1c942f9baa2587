"""One module for each kind of label file. `labels.reader` chooses among them."""
