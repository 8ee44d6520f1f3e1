"""Finding one person in every frame, and the window around them."""
