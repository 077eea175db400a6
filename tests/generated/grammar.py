"""Small distributed programs as trees, and the families from which seeds draw them."""

from dataclasses import dataclass, replace
from random import Random

# Fields in braces are filled in when the program is written out, so that they can be renamed.
RANK_TESTS = (
    "{dist}get_rank() == 0",
    "{dist}get_rank() != 0",
    "{dist}get_rank() > 1",
    "{dist}get_rank() % 2 == 0",
    "{dist}get_rank() in (-1, 0)",
    "{dist}get_rank() == {dist}get_world_size() - 1",
    "int(os.environ['LOCAL_RANK']) == 0",
)
UNIFORM_TESTS = ("{verbose}", "{args}.save", "{args}.resume", "{dist}get_rank() != -1", "{dist}get_world_size() > 1")
DATA_TESTS = ("{batch}.sum() > 0", "{batch}.sum() == 0")
OPERATIONS = (
    "{dist}barrier()",
    "{dist}all_reduce(torch.ones(1))",
    "{dist}all_reduce(torch.ones(1), op={dist}ReduceOp.MAX)",
    "{dist}broadcast(torch.ones(1), src=0)",
    "{dist}broadcast(torch.ones(1), src=1)",
)
GROUP_OPERATIONS = (
    "{dist}barrier()",
    "{dist}barrier(group={low})",
    "{dist}all_reduce(torch.ones(1), group={low})",
    "{dist}all_reduce(torch.ones(1), group={high})",
    "{dist}all_reduce(torch.ones(1), group={even})",
)
# To whom a rank sends, and from whom it receives.
PEERS = (
    ("{dist}get_rank() ^ 1", "{dist}get_rank() ^ 1"),
    ("({dist}get_rank() + 1) % {dist}get_world_size()", "({dist}get_rank() - 1) % {dist}get_world_size()"),
)
UNIFORM_LOOPS = ("for _ in range({args}.steps)", "for _ in range(2)")
UNEVEN_LOOPS = ("for _ in range({dist}get_rank() + 1)", "for _ in range({dist}get_rank(), 6, {dist}get_world_size())")
DATA_LOOPS = ("for _ in range({args}.steps)", "for _ in {loader}", "for _ in range(int({batch}.sum()))")
# What `main` makes first, if the program uses it, and hands to every helper.
LOCALS = {
    "loader": "DataLoader({args}.rows, sampler=DistributedSampler({args}.rows))",
    "batch": "next(iter(DataLoader({args}.rows, sampler=DistributedSampler({args}.rows))))",
    "low": "{dist}new_group([0, 1])",
    "high": "{dist}new_group([2, 3])",
    "even": "{dist}new_group([0, 2])",
}
JUMPS = ("return", "break", "continue")
ENDINGS = ("sys.exit(0)", "sys.exit(1)", "raise RuntimeError")


@dataclass(frozen=True)
class Line:
    text: str


@dataclass(frozen=True)
class Call:
    """A line that communicates."""

    text: str


@dataclass(frozen=True)
class If:
    test: str
    body: tuple
    orelse: tuple = ()


@dataclass(frozen=True)
class Loop:
    header: str
    body: tuple


@dataclass(frozen=True)
class Helper:
    """A call of a function with this body. Equal bodies share one function."""

    body: tuple


@dataclass(frozen=True)
class With:
    style: str  # "generator", "finally" or "class"
    before: tuple
    body: tuple
    after: tuple


@dataclass(frozen=True)
class Words:
    """What a family of programs is made of."""

    tests: tuple = RANK_TESTS + UNIFORM_TESTS
    operations: tuple = OPERATIONS
    loops: tuple = UNIFORM_LOOPS


def _test(dice, words):
    one, other = dice.choices(words.tests, k=2)
    return dice.choice([one, one, f"not {one}", f"{one} and {other}", f"{one} or {other}"])


def _block(dice, words, depth, exits, nested=True):
    """`exits` are those that are legal here. Only a nested block ends in one, or little code would be reached."""
    block = [one for _ in range(dice.choice([1, 1, 2])) for one in _statements(dice, words, depth, exits)]
    if nested and exits and dice.random() < 0.25:
        return (*block[: dice.randrange(2)], Line(dice.choice(exits)))
    return tuple(block)


def _statements(dice, words, depth, exits):
    def inner():
        return _block(dice, words, depth - 1, exits)

    kinds = ["operation", "work", "if", "if", "else", "loop", "loop", "helper", "with", "both arms", "in turn", "first"]
    kind, test = dice.choice(kinds if depth else kinds[:2]), _test(dice, words)
    style = dice.choice(["generator", "finally", "class"])
    match kind:
        case "operation":
            return [Call(dice.choice(words.operations))]
        case "work":
            return [Line("print('working')")]
        case "if":
            return [If(test, inner())]
        case "else":
            return [If(test, inner(), inner())]
        case "loop":
            return [Loop(dice.choice(words.loops), _block(dice, words, depth - 1, (*JUMPS, *ENDINGS), nested=False))]
        case "helper":
            return [Helper(_block(dice, words, depth - 1, ("return", *ENDINGS), nested=False))]
        case "with":
            before, after = (_block(dice, words, min(depth - 1, 1), ()) for _ in range(2))
            return [With(style, before, inner(), after)]
    # Chance alone seldom balances a rank test, so the correct idioms are drawn on purpose.
    shared = _block(dice, words, 0, ())
    first, second = If(test, shared), If(f"not ({test})", shared)
    match kind:
        case "both arms":
            return [If(test, (*shared, *inner()[-1:]), shared)]
        case "in turn":
            return [first, *inner()[:1], second]
        case _:
            return [With(style, (first,), inner(), (second,))]


def _send(peer):
    return Call(f"{{dist}}send(torch.ones(1), dst={peer})")


def _receive(peer):
    return Call(f"{{dist}}recv(torch.ones(1), src={peer})")


def _arms(dice):
    """Each rank's part of some messages. They are in an order that works, until two are swapped or one is lost."""
    arms = {rank: [] for rank in range(4)}
    for _ in range(dice.randint(1, 4)):
        source, target = dice.sample(range(4), 2)
        arms[source].append(_send(target))
        arms[target].append(_receive(source))
    calls = dice.choice([calls for calls in arms.values() if calls])
    at = dice.randrange(len(calls))
    match dice.choice(["none", "swap", "lose"]):
        case "swap":
            calls[at - 1], calls[at] = calls[at], calls[at - 1]
        case "lose":
            del calls[at]
    return tuple(If(f"{{dist}}get_rank() == {rank}", tuple(calls)) for rank, calls in arms.items() if calls)


def _exchange(dice):
    """Every rank sends to a peer and receives from one, and a test of the rank decides which comes first."""
    target, source = dice.choice(PEERS)
    body, orelse = (tuple(dice.sample([_send(target), _receive(source)], 2)) for _ in range(2))
    return (If(dice.choice(RANK_TESTS), body, orelse),)


_WORDS = {
    "ranks": Words(),
    "loops": Words(loops=UNIFORM_LOOPS + UNEVEN_LOOPS),
    "data": Words(tests=DATA_TESTS * 3 + RANK_TESTS[:2] + UNIFORM_TESTS, loops=DATA_LOOPS),
    "groups": Words(tests=RANK_TESTS + UNIFORM_TESTS[:2], operations=GROUP_OPERATIONS),
}
FAMILIES = (*_WORDS, "messages")


def draw(family, seed):
    dice = Random(f"{family} {seed}")
    if family in _WORDS:
        return _block(dice, _WORDS[family], dice.randint(1, 3), ("return", *ENDINGS), nested=False)
    block = dice.choice([_arms, _exchange])(dice)
    return dice.choice([block, (Helper(block),), (If("{args}.save", block),), (Loop(UNIFORM_LOOPS[0], block),)])


def smaller(block):
    """Each block that lacks one statement of this one, or has a statement's own block in its place."""
    for at, statement in enumerate(block):
        before, after = block[:at], block[at + 1 :]
        yield before + after
        for name, part in vars(statement).items():
            if isinstance(part, tuple):
                yield before + part + after
                yield from ((*before, replace(statement, **{name: less}), *after) for less in smaller(part))
