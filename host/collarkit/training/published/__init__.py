"""The published methods: their features, classifiers and comparisons."""
