"""The parts of reading photos and clips: containers, clocks, colour and sound."""
