"""Format 1, which is decoded for ever and no longer written. New work does not touch this folder."""
