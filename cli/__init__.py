"""The commands. Each imports the codec only once it runs, so that help and refusals come at once."""
