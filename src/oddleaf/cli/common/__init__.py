"""What the commands share: options, reading and writing, and the terminal."""
