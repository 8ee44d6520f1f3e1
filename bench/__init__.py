"""Benchmarks: our codec and its peers on the same faces, measured through real bytes."""
