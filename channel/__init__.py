"""Bytes over radios: profiles, a simulator, packets, repair and transports. Nothing here knows of faces."""
