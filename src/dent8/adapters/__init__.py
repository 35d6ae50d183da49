"""Doors for agent frameworks. Each needs the extra of its own name."""
