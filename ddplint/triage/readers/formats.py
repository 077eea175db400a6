"""The messages that triage knows, as a table.

Patterns are matched in squeezed text, so their spaces are only for the reader; `#` is a number. Each
begins with a literal, which `re` finds quickly. Where two overlap, the one that starts first wins.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from ddplint.triage.evidence import CHECKED, GLOO, STORE
from ddplint.triage.frames import GROUP_SETUP


def pattern(text: str) -> re.Pattern[str]:
    return re.compile(text.replace(" ", "").replace("#", r"\d{1,18}"))


@dataclass(frozen=True)
class Format:
    kind: str  # the reader has a method for each
    pattern: re.Pattern[str]
    group: str = ""  # for waits outside NCCL, whose messages name none
    operation: str = ""


def _format(kind: str, text: str, group: str = "", operation: str = "") -> Format:
    return Format(kind, pattern(text), group, operation)


_LIMIT = r"Timeout\(ms\)=(?P<ms>#)\)"
_ELAPSED = r"ran for (?P<elapsed>#) milliseconds (?:before timing out\.?)?"
_OPERATION = r"OpType=(?P<operation>[A-Z_]+), (?:NumelIn=(?P<size>#), NumelOut=(?P<size_out>#),)?"
_TAIL = rf"(?:TensorShape=[\d,\[\]]+)? {_LIMIT} {_ELAPSED}"
_WORK = rf"(?:Work[A-Z]+\( (?:SeqNum=(?P<sequence>#),)? (?:{_OPERATION})? (?:{_LIMIT})?)?"
_COUNTS = r"[Ll]ast enqueued (?:NCCL)? work: (?P<enqueued>-?#), last completed (?:NCCL)? work: (?P<completed>-?#)\.?"
_STATUS = rf"(?P<sequence>#) (?:,|PG status:) (?:{_COUNTS})?"
_SENDER = r"from (?:(?P<own>this local rank)|rank (?P<sender>#)|another rank)"
_PRINT = (
    r"Rank (?P<local>#) is running collective: CollectiveFingerPrint\( (?:SequenceNumber=(?P<sequence>#),?)?"
    r"OpType=(?P<operation>[A-Z_]+) (?:, TensorShape=\[(?P<shape>[\d,]{1,60})\])?"
)

FORMATS = (
    # NCCL's watchdog. NumelIn came in 2.1; a blocking wait adds "Caught", with a time of its own, up to 2.0.
    _format("wait", rf"Watchdog caught collective operation timeout: {_WORK} (?:{_ELAPSED})?"),
    _format("wait", rf"Caught collective operation timeout: {_WORK}"),
    # ... when the start of the line is lost
    _format("wait", rf"SeqNum=(?P<sequence>#), {_OPERATION} {_TAIL}"),
    _format("wait", rf"{_OPERATION} {_TAIL}"),
    _format("wait", rf"{_LIMIT} {_ELAPSED}"),
    # The lines that name the group: 2.3, 2.4 and 2.6
    _format("wait", rf"Timeout at NCCL work: {_STATUS}"),
    _format("wait", rf"Exception \(either an error or timeout\) detected by watchdog at work: {_STATUS}"),
    _format("wait", rf"failure detected by watchdog at work sequence id: {_STATUS}"),
    # Lines that only a rank whose own operation failed prints
    _format("aftermath", r"Some NCCL operations have failed or timed out"),
    _format("aftermath", r"Stack trace of the failed collective"),
    _format("aftermath", r"First PG on this rank to signal dumping"),
    # The heartbeat monitor
    _format(
        "signal",
        rf"Received a (?:dump signal|timeout signal|global dump signal|global timeout) (?:due to a collective timeout)?"
        rf"{_SENDER} (?:[A-Za-z,]{{0,80}}\. {_COUNTS})?",
    ),
    _format("stuck", r"ProcessGroupNCCL's watchdog got stuck for (?P<seconds>#) seconds"),
    _format("stuck", r"watchdog got stuck for (?P<seconds>#) seconds"),
    _format("stuck", r"Heartbeat monitor timed out"),
    _format("stuck", r"Terminating the process after attempting to dump debug info, due to \w{0,20} watchdog hang"),
    # gloo
    _format("wait", r"Timed out waiting (?P<ms>#)ms for (?:send|recv) operation to complete", GLOO),
    _format(
        "wait",
        r"Rank s? (?P<blamed>#(?:,#)*) failed to pass monitoredBarrier in (?P<ms>#) ms",
        GLOO,
        "monitored_barrier",
    ),
    _format("wait", r"Rank (?P<local>#) successfully reached monitoredBarrier", GLOO, "monitored_barrier"),
    _format("wait", r"Rank (?P<local>#) timed out in monitoredBarrier after (?P<ms>#) ms", GLOO, "monitored_barrier"),
    # The store, while a group is being made
    _format(
        "wait",
        r"\[(?P<local>#)\] is setting up NCCL communicator .{0,40}? from \[(?P<blamed>#)\] .{0,160}? got error:"
        r"(?:Socket Timeout|Timeout waiting|wait timeout after (?P<ms>#)ms)",
        STORE,
        GROUP_SETUP,
    ),
    _format(
        "wait",
        r"Timed out initializing process group in store based barrier on rank:? (?P<local>#), .{0,80}?"
        r"world_size=(?P<world>#), .{0,40}? timeout=(?P<clock>#:\d\d:\d\d)",
        STORE,
        GROUP_SETUP,
    ),
    _format(
        "wait",
        r"Timed out after (?P<seconds>#) seconds waiting for clients\. #/(?P<world>#) clients",
        STORE,
        GROUP_SETUP,
    ),
    # gloo's key for a rank of the default group ends in that rank.
    _format("wait", r"wait timeout after (?P<ms>#)ms, keys: (?:/default_pg/0//cpu//0/(?P<blamed>#))?", STORE),
    _format("wait", r"Socket Timeout(?<=Error:Socket Timeout)", STORE),
    # The store cannot be reached or served, or the launchers do not meet
    _format(
        "rendezvous",
        r"The client socket has timed out after (?:(?P<ms>#)ms|(?P<seconds>#)s) while trying to connect to"
        r"\((?P<peer>[^(),]{1,80}),#\)",
    ),
    _format(
        "rendezvous", r"The client socket has failed to connect to any network address of \((?P<peer>[^(),]{1,80})"
    ),
    _format("rendezvous", r"The server socket has failed to listen on any local network address"),
    _format("rendezvous", r"RendezvousTimeoutError"),
    # NCCL's transports, and gloo's. A connection that a peer closed is not here: it mostly means that the peer died.
    _format("network", r"Got completion (?:from peer (?P<peer>[\w.:%-]{1,80})<#>)? with (?:error|status)"),
    _format("network", r"Got async (?:fatal event|event : (?:port error|local catastrophic))"),
    _format("network", r"Call to ibv_(?:modify_qp|create_qp|create_cq|reg_mr\w{0,8}?) failed"),
    _format("network", r"Connect to (?P<peer>[\w.:%-]{1,80})<#> failed"),
    _format("network", r"connect (?:to (?P<peer>[\w.:%-]{1,80})<#>)? returned [A-Za-z]{1,40}, exceeded error retry"),
    _format("network", r"NET/OFI Request \w{1,20}? completed with error"),
    _format("network", r"Bootstrap : no socket interface found"),
    _format("network", r"Gloo connectFullMesh failed with .{0,300}? (?:refused|timed out|No route|unreachable)"),
    # TORCH_DISTRIBUTED_DEBUG=DETAIL
    _format("wait", rf"Detected mismatch between collectives on ranks\. {_PRINT}", CHECKED),
    _format("peer", rf", but {_PRINT}", CHECKED),
    # Python, and the stack that the Flight Recorder prints
    _format("traceback", r"Traceback \(most recent call last\)"),
    _format("handled", r"Exception (?:ignored in|in thread)"),
    _format("handled", r"--- Logging error ---"),
    _format("spawned", r"-- Process (?P<rank>#) terminated with the following error"),
    _format("frame", r'File \\?"(?P<path>[^"]{1,300}?)\\?", line (?P<line>#), in'),
    _format("recorded", r"\x23(?P<depth>#) (?P<function>[\w<>]{1,80}?) from (?P<path>[^:\x23]{1,300}\.py):(?P<line>#)"),
    _format("error", r"Error"),
    _format("error", r"Exception"),
    _format("error", r"StopIteration"),
    _format("interrupt", r"KeyboardInterrupt"),
    _format("owner", r"did not receive grad for rank (?P<rank>#):"),
    # Errors outside Python
    _format("fatal", r"Process group watchdog thread terminated with exception: (?=(?:CUDA|NCCL) error)"),
    _format("fatal", r"NCCL watchdog thread terminated with exception: (?=(?:CUDA|NCCL) error)"),
    _format("fatal", r"what\(\): (?=CUDA error|CUDA out of memory|std::bad_alloc)"),
    _format("fatal", r"Fatal Python error: (?=Segmentation fault|Bus error)"),
    # Launchers
    _format("exit", r"failed \(exitcode: (?P<status>-?#)\) local_rank: (?P<local>#) \(pid: (?P<pid>#)\)"),
    _format("exit", r"rank : (?P<rank>#) \(local_rank: #\) exitcode : (?P<status>-?#) \(pid: (?P<pid>#)\)"),
    _format("exit", r"process (?P<local>#) terminated with signal (?P<status>SIG(?:KILL|SEGV|BUS))"),
    _format("exit", r": task (?P<task>#): (?P<status>Out Of Memory|Killed|Segmentation fault|Bus error)"),
    _format("exit", r"exits with return code = (?P<status>-(?:9|11|7))"),
    _format("exit", r"Detected # (?P<status>oom[-_]kill) event"),
    _format("stopped", r"Sending process (?P<pid>#) closing signal"),
    # Signs of how many ranks there are
    _format("size", r"nranks (?P<world>#) cudaDev"),
    _format("size", r"Starting with (?P<world>#) processes"),
    _format("size", r"world_size [=:] (?P<world>\d{1,5}) (?=[,;)}\[A-Za-z])"),
)

# What stands just before a message and says who wrote it. `[rank5]:` is global; `Rank 1` counts within the group.
HEADER = pattern(
    r"(?=[\[k]) (?P<prefixes>(?:\[rank#\]:)*) (?:\[[EWFI][^\[\]]*\])* (?P<raised>[\w.]{1,60}:)?"
    r"(?:\[PG (?:ID # PG (?P<unique>GUID))? (?P<group>\w+?) (?:\((?P<purpose>[^()]*)\))? Rank (?P<member>#)\])*"
    r"(?P<echo>[A-Za-z]{1,60} exception:)? (?:(?:\[Ran)?k (?P<local>#)\]:?)? (?:\[[^\[\]]*\.cc:#\])? $"
)
RANK_PREFIX = pattern(r"\[rank(#)\]:")
# What stands before a message of NCCL's own, and the adapter in it. These two are matched in the line as written.
NCCL_HEADER = re.compile(r"(?P<host>[\w.-]{1,100}):\d+:\d+ \[(?P<gpu>\d{1,3})\]")
ADAPTER = re.compile(r"(?:hca|on dev|NET/IB ?:(?= \w+:\d+ Got)) (\w+(?::\d+)?)")
# A launcher's frames: as it meets the other launchers, and as it keeps in touch with them later.
MEETING = re.compile(r"/elastic/rendezvous/|/elastic/agent/\S+:_rendezvous$")
KEEPING_IN_TOUCH = re.compile(r"/elastic/\S+:(?:num_nodes_waiting|shutdown|_keep_alive|_exit_barrier)$")
# Functions that tell in which operation a traceback waits, so their names must survive a line's wrap.
WRAPPED_NAME = pattern(
    r"barrier|monitored_barrier|broadcast|all_reduce|all_gather|all_to_all|reduce_scatter|reduce|gather|scatter|send|recv"
    r"|_distributed_broadcast_coalesced|_sync_module_buffers|_new_process_group_helper"
)
REPEATED = pattern(r"\[repeated (#)x across cluster\]")

# Errors that report another process's end, or the job's.
FALLOUT = pattern(
    r"Connection (?:closed|reset)|Broken pipe|ncclRemoteError|remote process exit|communicator was aborted"
    r"|pair closure|failed to recv, got 0 bytes|Socket closed"
)
# Errors that a launcher raises, or that are read as waits.
NOT_A_CRASH = pattern(
    r"ChildFailedError|SignalException|CalledProcessError|Process(?:Raised|Exited)Exception|Actor\w*Error"
    r"|Rendezvous\w*Error|collective operation timeout|Timed out (?:waiting #ms|initializing|after # seconds waiting)"
    r"|monitoredBarrier|Detected mismatch between|is setting up NCCL communicator.*(?:Timeout|timeout)"
    r"|wait timeout after #ms|Error: Socket Timeout"
)
NEVER_HANDLED = pattern(r"Expected to have finished reduction")
CARRIED_ON = pattern(r"[Ss]kipping|[Rr]etrying")
OUT_OF_MEMORY = pattern(r"OutOfMemory|out of memory|MemoryError")
