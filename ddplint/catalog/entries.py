"""The entries of a framework file. Each class is a TOML array of tables, and each field a key (with `-` for `_`).

A dotted name matches through submodules: `torch.distributed.barrier` also matches
`torch.distributed.distributed_c10d.barrier`, and the entry with the longest prefix wins.

A *result* is one of these words, or the name of a `[[type]]`, which gives an object of that type:

    rank, local-rank, node-rank     this process's number: 0 1 2 3, 0 1 0 1 and 0 0 1 1 on the sample ranks
    main, local-main, last          true on rank 0, on each node's first rank, on the last rank
    axis-rank, axis-test            a position along one parallel axis, and a test of it
    world-size, local-world-size
    true, false, none               a constant, given that the job is distributed and initialised
    uniform                         unknown, and the same on all ranks (the default)
    agreed                          made the same on all ranks by communicating
    data, batch                     this rank's own tensor or metric; a batch, which may also be empty
    loader                          yields batches, as many on each rank
    clock                           a time, a memory reading or the like
    random                          differs once a seed involves the rank
    file-test                       differs if the code that it guards writes files
    same                            the first argument (of a method: the object) again, as far as ranks go
    tensor                          as `same`, but a list of one value becomes that value
    share                           this rank's share of some items: uneven, `unless` an argument says otherwise
    parts                           a list of `indices_or_sections` parts; the one at a rank's index is such a share
    pieces                          the object, cut along `dim` into pieces of one size
    generator                       a source of random numbers, which differs if its seed involves the rank
    content                         computed from the contents of the arguments, and fit to decide a test
    joined                          as `content`, with a size that differs where the sizes of the arguments do
    stacked                         as `joined`, along a new first dimension
    padded                          as `content`, with a size that differs where the longest item's length does
    generated                       as `data`, with a length that differs between ranks
    evened                          as `data`, with the same size on all ranks
    filled                          a new tensor, whose size is the first argument
    filtered                        as `content`, with a size that depends on the contents too
    size                            the length or shape of the first argument (of a method: the object)
    world-group, group              the default process group; a subgroup, whose ranks are in `members`
    unwrapped                       the model inside the first argument (of a method or value: the object)
    duration                        a `timedelta`
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Scalar = bool | int | str

RANK_RESULTS = frozenset({"rank", "local-rank", "node-rank", "main", "local-main", "last", "axis-rank", "axis-test"})
DATA_RESULTS = frozenset({"data", "batch", "loader"})
SECONDS_IN = {
    **{"weeks": 604800.0, "days": 86400.0, "hours": 3600.0, "minutes": 60.0, "seconds": 1.0},
    **{"milliseconds": 1e-3, "microseconds": 1e-6},
}
RESULTS = (
    RANK_RESULTS
    | DATA_RESULTS
    | {"world-size", "local-world-size", "true", "false", "none", "uniform", "agreed"}
    | {"clock", "random", "file-test", "same", "content", "filtered", "size", "tensor", "share", "generator"}
    | {"stacked", "padded", "generated", "evened", "filled"}
    | {"parts", "pieces", "joined", "world-group", "group", "unwrapped", "duration"}
)


@dataclass(frozen=True, eq=False)
class Call:
    """`[[call]]`: functions, constructors or methods that behave alike. Fields name their parameters."""

    names: tuple[str, ...]  # dotted; bare if `on` is given, and then `*` ends a prefix. `__call__` is a forward
    on: tuple[str, ...] = ()  # the types whose methods these are; "tensor" is any value of no known type
    evidence: str = ""
    parameters: tuple[str, ...] = ()  # in positional order, without self, as far as other fields need them
    keywords: tuple[str, ...] = ()  # further parameters, matched by name only; a method's may be its constructor's
    aliases: dict[str, str] = field(default_factory=dict)  # another keyword that may stand in a parameter's place
    returns: str = "uniform"
    returns_tuple: tuple[str, ...] = ()  # a result for each item, if no `group` is given
    subject: str = ""  # the parameter that takes the place of "the first argument (of a method: the object)"

    collective: str = ""  # the operation that all ranks must join; "*" is the function's own name
    sharded: tuple[str, ...] = ()  # it communicates only under these strategies: "fsdp", "zero3", "deepspeed"
    only_if: dict[str, Scalar] = field(default_factory=dict)  # ... only with these arguments
    unless: dict[str, Scalar] = field(default_factory=dict)  # ... not with any of these
    unless_given: str = ""  # ... not if this is passed; `sharded` then says where it does all the same
    otherwise: bool = False  # a further case of the entry before it, for calls that do not communicate by that one
    group: str = ""  # the process group; without one it is the world
    around_overrides: bool = False  # the framework wraps a subclass's own method, so that it communicates too
    subgroup: bool = False  # it runs on a group that the call does not show
    axis: str = ""  # the parallel axis of that group, or of the group or position that it returns
    root: str = ""
    allows_none: bool = False  # the ranks that only receive may pass None
    reduction: str = ""
    members: str = ""
    agrees: tuple[str, ...] = ()  # made the same on all ranks, in place

    guard: str = ""  # a decorator that runs its function only where this result is true
    first: str = ""  # a context whose body runs first where this result is true, behind one barrier
    mutes: Literal["", "gradients", "gradient-sync", "uneven-steps", "sharding"] = ""  # a context or decorator
    follows: bool = False  # ... or a call that comes after the code that it mutes
    caches: bool = False  # a decorator after which later calls skip the function
    calls: str = ""  # this argument is called at once, as by `torch.jit.trace`
    runs: str = ""  # a method that runs the subclass's static method of this name, as an autograd function's `apply`
    spawns: str = ""  # this argument is called on every rank, with the rank and then `args`
    handles: str = ""  # this argument is called when a signal arrives
    collates: str = ""  # this argument makes a batch of a list of samples
    payload: str = ""  # its size, or its keys, must be the same on all ranks
    message: Literal["", "send", "recv", "background"] = ""  # between two ranks; the first two wait for the peer
    peer: str = ""
    rejects_none: bool = False  # it raises if its first argument is None
    seeds: bool = False  # its first argument seeds the random numbers
    seeds_by_rank: str = ""  # ... and this one, if true, adds the rank
    shuffles: str = ""  # this argument, if true, makes a loader shuffle
    samplers: tuple[str, ...] = ()  # without these, a loader that is told not to shuffle gives all ranks the same
    writes_file: bool = False
    changes: Literal["", "adds", "replaces"] = ""  # a method that puts its arguments into its object, in place
    exits: bool = False  # ends the process, with its first argument as the status
    backward: bool = False  # runs the backward of the first argument (of a method: the object)
    sets_mode: Literal["", "train", "eval"] = ""
    freezes: bool = False  # takes its object's parameters out of training, unless its argument is true

    wraps: str = ""  # the wrapper type put around the first argument
    wraps_all: bool = False  # ... around every positional argument, giving a tuple of several
    in_place: bool = False  # ... which is changed as well as returned
    first_of: int = 0  # ... and returned as the first item of a tuple this long
    plan: str = ""  # ... and a dictionary whose keys are the paths of the parts that it shards
    shards: str = ""  # the wrapper type that the models it is given have afterwards; without parameters, its result

    creates: Literal["", "world", "subgroup", "mesh"] = ""  # "world": the default group, unless it exists
    creates_from: str = ""  # ... only if this argument, given here or to the constructor, holds a class that does
    destroys: bool = False  # ends the default group, after which nothing is taken to communicate
    fails_if_created: bool = False  # ... and raises if it exists
    timeout: str = ""  # accepts the process group's timeout, whether or not it `creates` the group
    timeout_unit: Literal["duration", "seconds", "minutes"] = "duration"
    default_timeout: int = 0  # seconds; 0 is the backend's own
    ignores_timeout_if: str = ""  # the timeout has no effect if this argument is true
    timeless_backends: tuple[str, ...] = ()  # backends to which no timeout applies
    timeout_options: tuple[str, ...] = ()  # other arguments that may hold a timeout
    handlers: str = ""  # takes objects that carry a timeout or a wrapper's options
    handlers_listed: bool = False  # ... in a list, never alone


@dataclass(frozen=True, eq=False)
class Value:
    """`[[value]]`: attributes, properties and constants."""

    names: tuple[str, ...]
    on: tuple[str, ...] = ()
    evidence: str = ""
    returns: str = "uniform"
    collective: str = ""
    deferred: tuple[str, ...] = ()  # it only completes what these methods began
    in_hooks: tuple[str, ...] = ()  # ... and only in these hooks
    axis: str = ""
    freezes: bool = False  # set to false, it takes a parameter out of training
    control_flag: bool = False  # the framework acts on it with collectives, so all ranks must set it alike


@dataclass(frozen=True, eq=False)
class Type:
    """`[[type]]`: a class. Its constructor, if it does anything, is a `[[call]]` with the same dotted names."""

    name: str  # what `on`, `returns`, `wraps` and `inherits` call it
    classes: tuple[str, ...] = ()  # dotted; `*` in the last part matches any text
    evidence: str = ""
    inherits: str = ""
    stand_ins: tuple[str, ...] = ()  # an unbound variable or attribute of exactly this name is one
    alone_if: dict[str, Scalar] = field(default_factory=dict)  # made with such an argument, it never communicates
    alone_needs: dict[str, Scalar] = field(default_factory=dict)  # ... provided that these, if given, have these values
    results: tuple[str, ...] = ()  # the results that are objects of this type

    module: bool = False  # calling it runs `forward`; it has a train and an eval mode
    has_parameters: bool = False
    has_buffers: bool = False
    buffers_with: tuple[str, ...] = ()  # if one of these arguments is given, it has buffers just when that is true
    holds_layers: bool = False  # its arguments are layers
    has_axes: bool = False  # a device mesh: indexed with an axis's name, it gives a mesh again
    stream: bool = False  # a dataset whose `__iter__` decides its length
    sync_in_training: bool = False  # a layer, or a wrapper, whose train-mode forward communicates

    forward: Literal["", "replicated", "sharded"] = ""  # a wrapper: broadcasts buffers, or gathers parameters
    sharded: tuple[str, ...] = ()  # under these strategies it gathers parameters instead
    buffer_options: tuple[str, ...] = ()  # options that, when false, turn the buffer broadcast off
    buffer_override: str = ""  # an option that, if given, decides in their place
    buffer_switch: str = ""  # an attribute that, when set to false, turns the next broadcast off
    unused_options: tuple[str, ...] = ()  # options that, when true, allow unused parameters
    unused_if: dict[str, Scalar] = field(default_factory=dict)  # options that do so with these values
    dispatch_options: tuple[str, ...] = ()  # around a loader: whether one rank deals out each batch, as for a stream
    starts_with: str = ""  # a model is not in this wrapper until a method of this name has run
    unwraps_to: str = ""  # the type whose methods the model still has once it is taken out
    unwrap: str = ""  # how to get at the model, for messages; `{}` stands for the wrapper


@dataclass(frozen=True, eq=False)
class Hook:
    """`[[hook]]`: methods of a subclass that the framework calls."""

    names: tuple[str, ...]
    on: tuple[str, ...]
    evidence: str = ""
    arguments: dict[str, str] = field(default_factory=dict)  # a result for each parameter name
    in_eval: bool = False  # it is called with every module in eval mode
    guard: str = ""  # it is called only where this result is true


@dataclass(frozen=True, eq=False)
class Variable:
    """`[[variable]]`: environment variables."""

    names: tuple[str, ...]
    evidence: str = ""
    returns: str = "uniform"
    timeout: Literal["", "unread", "watchdog", "enforcement", "read-at-import", "read-at-creation"] = ""
    read_by: str = ""  # the package whose import reads it
    unless: dict[str, Scalar] = field(default_factory=dict)  # variables whose values turn enforcement back on


@dataclass(frozen=True, eq=False)
class StandIn:
    """`[[stand-in]]`: exact names that give a result where no binding can be found."""

    returns: str
    evidence: str = ""
    parameters: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()  # last parts of a parameter's annotation
    unless_of: tuple[str, ...] = ()  # words in an object's name that give its attributes another meaning


@dataclass(frozen=True, eq=False)
class Axis:
    """`[[axis]]`: a way to divide the ranks, and the names that meshes give it."""

    name: str
    evidence: str = ""
    dimensions: tuple[str, ...] = ()  # lower-case


@dataclass(frozen=True, eq=False)
class Activity:
    """`[[activity]]`: what calls do besides communicating."""

    does: Literal["uploads", "downloads", "preprocesses", "loads-settings"]
    evidence: str = ""
    names: tuple[str, ...] = ()  # dotted
    methods: tuple[str, ...] = ()  # of any object that is not the project's own


@dataclass(frozen=True, eq=False)
class Strategy:
    """`[[strategy]]`: a way to shard, and the signs that a project uses it."""

    name: str
    evidence: str = ""
    implies: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # lower-case parts of the names of settings that test for it
    in_code: tuple[str, ...] = ()  # regular expressions
    in_launch_files: tuple[str, ...] = ()
    in_settings: dict[str, str] = field(default_factory=dict)  # for a dotted key, one that a value below it holds
