"""Faces over a channel: what to send at which rate, and what to show when."""
