"""Applies summaries: evaluates the nodes that are asked for, under the arguments of a call."""
