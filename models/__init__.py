"""Pictures and clips, and the model of faces that both ends hold."""
