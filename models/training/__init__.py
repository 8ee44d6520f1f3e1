"""Building models: `train_model` for a user's own faces, and `recipe` for the shipped one."""

from .own import train_model
from .stills import Example

__all__ = ["Example", "train_model"]
