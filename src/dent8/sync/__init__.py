"""Shares the trusted chain on one branch of a git remote, which puts the team's writes in order."""
