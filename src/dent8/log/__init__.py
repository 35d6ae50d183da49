"""The one write path, and the snapshots that reads use. It knows no operation."""
