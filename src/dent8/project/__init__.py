"""Joins a folder to its project: finds the pin and the store, and opens or founds the memory."""
