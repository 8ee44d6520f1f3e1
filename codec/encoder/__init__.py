"""Pictures to streams."""
