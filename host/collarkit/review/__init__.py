"""`collar review`: labelling a recording against its video, on a page in the browser."""
