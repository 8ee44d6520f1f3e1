"""Speech beside the face: Codec 2's frames, range coded, with the silences left out (docs/format-voice.md)."""
