"""What goes wrong with a stream."""


class StreamError(ValueError):
    """The bytes are damaged, cut short, not facewire's, from a later version, or made with another model."""
