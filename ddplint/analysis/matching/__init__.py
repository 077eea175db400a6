"""Compares what ranks send, and gives candidates for findings."""
