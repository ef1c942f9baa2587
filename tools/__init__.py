"""Tools for the tests and benchmarks. They are not part of the wheel."""
