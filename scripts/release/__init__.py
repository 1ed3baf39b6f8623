"""Builds what a release consists of, for `make dist`."""
