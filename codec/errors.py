"""What goes wrong with a stream."""


class StreamError(ValueError):
    """The bytes are damaged, cut short, not facewire's, from a later version, or made with another model."""


class LaterVersionError(StreamError):
    """The header has a value that only a later version knows."""


class OtherModelError(StreamError):
    """The stream was made with its sender's own model, and none was given."""
