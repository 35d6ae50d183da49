"""Who may sign, and under what policy."""
