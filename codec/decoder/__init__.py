"""Streams to pictures."""
