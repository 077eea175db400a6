"""Follows timeouts to the process groups that they are meant for."""
