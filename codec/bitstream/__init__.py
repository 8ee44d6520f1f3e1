"""The normative syntax. Each piece is written once, for the encoder and the decoder both."""
