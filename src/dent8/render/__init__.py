"""Results as text and as JSON, the same through every door."""
