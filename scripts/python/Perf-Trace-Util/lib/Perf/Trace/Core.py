"""Names for the flags and symbols in tracepoint fields, and nested dictionaries that make themselves."""

from __future__ import annotations

from collections import defaultdict

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from typing import Any


def autodict() -> defaultdict[Any, Any]:
    """A dictionary in which a missing key becomes another such dictionary."""
    return defaultdict(autodict)


# By event and field. brisk fills them through the define_ functions before the first handler runs.
flag_fields = autodict()
symbolic_fields = autodict()

trace_flags = dict(
    zip((0, 1, 2, 4, 8, 16), ("NONE", "IRQS_OFF", "IRQS_NOSUPPORT", "NEED_RESCHED", "HARDIRQ", "SOFTIRQ"))
)


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    flag_fields[event_name][field_name].update(delim=delim)


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    flag_fields[event_name][field_name]["values"].update({value: field_str})


def define_symbolic_field(event_name: str, field_name: str) -> None:
    symbolic_fields[event_name].setdefault(field_name, autodict())


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    symbolic_fields[event_name][field_name]["values"].update({value: field_str})


def _name_bits(value: int, names: dict[int, str], delimiter: str) -> str:
    if not value:
        return names.get(0, "")
    found = []
    for bits, name in sorted(names.items()):
        if bits and value & bits == bits:
            found.append(name)
            value ^= bits
    return (f" {delimiter} " if delimiter else "").join(found)


def flag_str(event_name: str, field_name: str, value: int) -> str:
    field = flag_fields[event_name][field_name]
    return _name_bits(value, field.get("values", {}), field.get("delim", ""))


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    return str(symbolic_fields[event_name][field_name].get("values", {}).get(value, ""))


def trace_flag_str(value: int) -> str:
    """Names the bits of common_flags."""
    return _name_bits(value, trace_flags, "|")


def taskState(state: int) -> str:
    """Names the prev_state of sched_switch."""
    return {0: "R", 1: "S", 2: "D", 64: "DEAD"}.get(state, "Unknown")


class EventHeaders:
    """The arguments that every tracepoint handler gets, as one object."""

    def __init__(
        self, common_cpu: int, common_secs: int, common_nsecs: int, common_pid: int, common_comm: str,
        common_callchain: list[dict[str, Any]],
    ) -> None:
        self.cpu, self.secs, self.nsecs = common_cpu, common_secs, common_nsecs
        self.pid, self.comm, self.callchain = common_pid, common_comm, common_callchain

    def ts(self) -> int:
        return self.secs * 1_000_000_000 + self.nsecs

    def ts_format(self) -> str:
        return f"{self.secs}.{self.nsecs // 1000}"
