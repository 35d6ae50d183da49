"""What waits for a person, and their answers to it."""
