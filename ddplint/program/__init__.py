"""The whole project, linked: names, classes, points-to, the call graph and effects.

It alone answers what a call reaches. Answers are worked out on demand, so code that nothing asks about costs nothing.
"""
