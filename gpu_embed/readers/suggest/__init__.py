"""What a source holds, and the command that would read it."""
