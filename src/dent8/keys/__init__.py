"""Signers: key files, ssh-agent and the OS keychain."""
