"""The check before each tool call. A call that it lets pass loads only the standard library."""
