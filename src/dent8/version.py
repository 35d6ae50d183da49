"""The release's version. The package's metadata is built from this line."""

__version__ = "0.2.0"
