"""What dent8 has agreed with the shell that wiring puts around it: see `clients/commands.py`."""

WIRED = "--wired"  # has the guard deny with `DENIED`, which that shell turns into 2
DENIED = 77  # an exit code that no failing shell or interpreter gives
SERVER_SHELL = "dent8-server"  # the name of the shell around a server
