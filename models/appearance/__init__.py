"""Shape, warp and texture: what decoding needs of the appearance model."""
