"""dent8: a memory firewall for coding agents."""
