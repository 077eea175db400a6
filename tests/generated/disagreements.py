"""Where ddplint is known to be wrong about a generated program: each fault, and its seeds in each family."""

KNOWN = {
    "an exit inside `with` is taken to skip `__exit__`": {"ranks": [7], "loops": [98], "data": [37]},
    "an exit inside `with` is not seen to skip the rest of a generator": {"loops": [50, 108]},
    "a rank test in the `finally` of a generator's `yield` is missed": {"ranks": [96], "groups": [51]},
    "a loop that never runs is taken to answer the other arm": {"data": [82]},
    "a cycle of waits across two groups is missed": {"groups": [34]},
    "the halves of a context manager are not paired on a group that is kept in a field": {
        "groups, refactored": [55],
    },
    "a method that one call enters twice, on two objects, is taken for a recursion": {
        "ranks, refactored": [57],
        "data, refactored": [101],
    },
    "two objects of one class share the value of a field": {"ranks, refactored": [99]},
    "a call counts as answered if any call could answer it, though that one is used up": {"messages": [52, 74]},
    "a send and a receive in two helpers are not paired": {"messages, refactored": [33]},
}
