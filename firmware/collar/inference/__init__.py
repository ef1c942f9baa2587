# From features to a label, and the models in flash.
