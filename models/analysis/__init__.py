"""Fitting and quantising, with all of Numba. Only encoders and training import this."""
