"""What the commands share: options, files, progress and the local server."""
