"""What the entropy coder expects: context model, mean predictor and trellis."""
