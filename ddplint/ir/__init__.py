"""The intermediate representation: one pass turns a file's syntax tree into plain tuples."""
