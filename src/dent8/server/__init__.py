"""`dent8 serve`: one Starlette app over many projects, on a Unix socket or TCP."""
