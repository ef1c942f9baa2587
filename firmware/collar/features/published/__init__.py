# The features of the published methods.
