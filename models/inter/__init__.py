"""The motion model, and the state that is kept between frames."""
