"""What a tool call would do, as far as its text tells."""

WRITE = "write"  # makes, changes or removes the file at a path
REPLACE = "replace"  # the same, and for everything below the path too
READ = "read"
READ_TREE = "read tree"
WRITE_ENDING = "write ending"  # changes some file whose path ends so
CLIENT_MEMORY = "client memory"  # changes memory that the client keeps under a virtual path
PERSONS_ONLY = "persons only"  # signs or changes trust; described in words, with no path

Effect = tuple[str, str]
