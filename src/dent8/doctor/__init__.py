"""Tries each piece of dent8 on this machine, and says which protections hold."""
