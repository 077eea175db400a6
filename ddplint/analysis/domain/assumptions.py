"""What the analysis takes for granted where the code does not say. `policy.py` weighs each kind."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Assumed(Enum):
    """Each text completes "assumes that ...", and `{}` stands for the subject."""

    RANK = "`{}` is this process's rank, or a test of it"
    TYPE = "`{}` is the framework's object of that name"
    DATA = "`{}` holds this rank's own data"
    LOADER = "`{}` gives each rank its own batches"
    TENSOR = "`{}` is this rank's own data, not a weight or a setting"
    OUTCOME = "real data can pass the test on some ranks and fail it on others"
    CHANCE = "clocks or random numbers put the ranks on different sides of the test"
    OWN_PROMPTS = "the model is sharded here too, and runs on other inputs on each rank"
    FLAG = "`{}` is data, not a setting"
    SPLIT = "the test does not come out alike on all ranks"
    EMPTY_BATCH = "a part of a batch can be empty, or of another length, on one rank"
    BATCH_SHAPE = "batches differ in shape between ranks"
    UNEVEN = "the items do not divide evenly among the ranks"
    OVERRIDE = "the call reaches `{}`"
    FIELD = "`{}` has run on this object before"
    FIRST_CALL = "this is not behind a cache or a switch that `{}` has already set"
    SHARDED = "this script runs sharded"
    BUFFERS = "the model has buffers"
    REBUILD = "the wrapper has not yet rebuilt its gradient buckets"
    WRAPPED = "the model is not unwrapped on the way"
    FROZEN = "`{}` is not frozen"
    PENDING = "`{}` has a synchronised value left to compute"
    GROUP = "the group holds ranks on both sides of the test"
    DATA_GROUP = "the group holds ranks with different data"
    ANY_GROUP = "the group holds ranks that differ in this"
    FILE = "the guarded code writes the file that is tested"
    FAILURE = "the error can strike one rank alone"
    TIMEOUT = "`{}` is meant for the process group"
    UNIT = "{}"
    SAME_JOB = "`{}` makes the world group of the same job"
    SETTINGS = "the job runs with the settings in `{}`"
    SLOW = "the work can outlast the timeout"
    USED = "something communicates on the group"
    UNANSWERED = "the other ranks' `{}` does not answer it"
    PART = "the model runs as a whole, not only as a part of another"
    TEST = "the test runs as a real job does"
    PATH = "the test at {} lets the ranks through"
    TOGETHER = "the settings that run the operation also divide the ranks"
    STATUS = "the number that is returned does not fail the job"
    MEMBERS = "the group's other members run this program too"
    LENGTHS = "the samples, or what is generated, differ in length between ranks"
    RAGGED = "the batches are not cut or padded to one size"
    UNPADDED = "the sizes that were exchanged do not even it out"
    OPTIONAL = "only some batches have `{}`"
    SIGNAL = "the signal reaches the ranks at different steps"
    HASHED = "the set holds strings or objects, and PYTHONHASHSEED is not fixed"
    COMMUNICATES = "the call communicates"

    __hash__ = object.__hash__  # Enum's own is slow


class Assumption(NamedTuple):
    kind: Assumed
    subject: str = ""

    def __str__(self) -> str:
        return self.kind.value.format(self.subject)
