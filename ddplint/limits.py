"""The limits of the analysis. Each counts operations or objects, never source lines."""

# Past these, the analysis widens: it goes on with a coarser value.
MOST_OBJECTS = 16  # that an expression points to; more are "many"
MOST_KEYS = 3  # in a path into containers, for points-to
MOST_SOURCES = 24  # calls whose arguments a parameter points to; with more, only its annotation counts
DEEPEST_EQUATION = 100  # that the points-to solver recurses into; deeper ones wait their turn
LONGEST_PATH = 8  # of keys into a value
MOST_OPTIONS = 10  # of a choice between values
MOST_ATOMS = 6  # in the guard of such an option
MOST_CALLERS = 8  # of a function, that are asked for an argument or to decide a latent issue
CALLER_LEVELS = 4  # above a latent issue, that may decide it
MOST_EVENTS = 16  # that a callee adds to a trace; further ones are taken to be more of the same
EXACT_DEPTH = 1  # of the calls in a trace that are applied to their very arguments; deeper ones share frames
MOST_UNKNOWNS = 4  # pairs of unknown options in a comparison
MOST_SWEPT_ATOMS = 14  # in a state of the comparison of two ranks; past it, one of its worlds is kept
MOST_UNROLLED = 4  # passes of a loop, or items of a literal
MOST_QUERY_STEPS = 1200  # nodes that are evaluated for one value. Of those, at most so many go to:
MOST_INPUT_STEPS = 700  # a parameter or field, in callers or other methods
MOST_CALL_STEPS = 300  # the result of a call
MOST_KIND_STEPS = 100  # either of these, if only its kind is asked for
MOST_CONTROL_STEPS = 300  # a test on the way that names no rank
MOST_GUARD_STEPS = 50  # such a test in a callee, or on the way to an object
MOST_SITE_STEPS = 2000  # for the events of one call in a trace; past them, it is assumed to communicate
UNHURRIED_STEPS = 5000  # for one function, after which each further question gets fewer
MOST_IMBALANCES = 24  # that are sought between two ranks in one function
MOST_STATES = 32  # of the comparison of two ranks

# Past these, it stops with a function, and DDP003 says so.
MOST_STEPS = 60_000  # nodes that are evaluated for one function
MOST_GUARDS = 100_000  # nodes of decision diagrams that are built for one function
DEEPEST_CALL = 48


class LimitReached(Exception):
    """Its text completes "the analysis stopped because ..."."""
