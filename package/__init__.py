"""A face codec for links too narrow for pictures. Start with `facewire.codec` and `facewire.link`."""

__version__ = "0.2.0"
