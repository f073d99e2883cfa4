"""The half of brisk's Python plug-in that runs once, or once a batch. Scripts need not import it."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

architecture = ""
"""The recorded machine's, as uname names it."""

BOUNDS = {"trace_begin", "trace_end"}
OTHER_HANDLERS = {
    "process_event", "process_batch", "trace_unhandled", "context_switch", "throttle", "unthrottle", "auxtrace_error",
}
COMMON_ARGUMENTS = (
    "event_name", "context", "common_cpu", "common_secs", "common_nsecs", "common_pid", "common_comm",
    "common_callchain",
)
TAKES_ANY_NUMBER = 4  # inspect.CO_VARARGS


class NotRecorded(int):
    """A lost count that the event did not record. perf leaves a hole in the tuple, which prints like this."""

    def __repr__(self) -> str:
        return "<NULL>"


NOT_RECORDED = NotRecorded()


def run(path: str, namespace: dict[str, Any], recorded_architecture: str) -> None:
    global architecture
    architecture = recorded_architecture
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    namespace["__file__"] = path
    exec(code, namespace)


def function_names(namespace: dict[str, Any]) -> list[str]:
    """`sample` counts only where it can be nothing but the handler."""
    names = [
        name for name, value in namespace.items()
        if callable(value) and (is_handler_name(name) or getattr(value, "__module__", None) == "__main__")
        and not name.startswith("__")
    ]
    return [name for name in names if name != "sample"] if any(map(is_handler_name, set(names) - BOUNDS)) else names


def is_handler_name(name: str) -> bool:
    return name in OTHER_HANDLERS or name in BOUNDS or "__" in name.strip("_")


def parameters_of(handler: Callable[..., object]) -> tuple[tuple[str, ...], bool]:
    """The names of the positional parameters, and whether it takes further arguments."""
    code = getattr(handler, "__code__", None)
    if code is None:
        return (), True
    return code.co_varnames[hasattr(handler, "__self__") : code.co_argcount], bool(code.co_flags & TAKES_ANY_NUMBER)


def plan_call(
    namespace: dict[str, Any], name: str, fields: tuple[str, ...]
) -> tuple[Callable[..., object], bool, bool, bool] | None:
    """A tracepoint's handler, and whether it takes separate fields, the call chain and the sample's dictionary."""
    handler = namespace.get(name)
    if not callable(handler):
        handler = namespace.get("trace_unhandled")
        return (handler, False, True, len(parameters_of(handler)[0]) == 4) if callable(handler) else None
    parameters, takes_more = parameters_of(handler)
    common = len(COMMON_ARGUMENTS)
    # perf's manual shows handlers without common_callchain.
    takes_callchain = not fields or parameters[common - 1 : common] != fields[:1]
    count = common - (not takes_callchain) + len(fields)
    required = len(parameters) - len(getattr(handler, "__defaults__", None) or ())
    if required > count + 1 or (len(parameters) < count and not takes_more):
        return misfit(handler, name, fields), True, True, False
    return handler, True, takes_callchain, len(parameters) > count


class MisfitError(TypeError):
    """A handler was written for another kernel's fields."""


def misfit(handler: Any, name: str, fields: tuple[str, ...]) -> Callable[..., None]:
    """Fails only if the event occurs: scripts carry handlers for events that they rarely meet."""

    def fail(*_: object) -> None:
        code = handler.__code__
        raise MisfitError(
            f"{code.co_filename}:{code.co_firstlineno}: the parameters do not fit this recording's fields; "
            f"write def {name}({', '.join(COMMON_ARGUMENTS + fields)}), with or without a last perf_sample_dict"
        )

    return fail


def define_names(
    namespace: dict[str, Any], event: str, field: str, delimiter: str | None, names: list[tuple[int, str]]
) -> None:
    kind = "symbolic" if delimiter is None else "flag"
    core = sys.modules.get("Core")
    functions = namespace if f"define_{kind}_value" in namespace or not core else vars(core)
    if define_field := functions.get(f"define_{kind}_field"):
        define_field(event, field, *([] if delimiter is None else [delimiter]))
    if define_value := functions.get(f"define_{kind}_value"):
        for value, name in names:
            define_value(event, field, value, name)


def flush_output() -> None:
    if sys.stdout and not getattr(sys.stdout, "closed", False):
        try:
            sys.stdout.flush()
        except OSError:
            discard_output()
            raise


def discard_output() -> None:
    """Otherwise Python would try again when it ends, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def output_has_no_reader() -> bool:
    import select

    waiter = select.poll()
    waiter.register(1)
    events = sum(events for _, events in waiter.poll(0))
    return bool(events & (select.POLLERR | select.POLLHUP)) or os.path.samestat(os.fstat(1), os.stat(os.devnull))


def report_exception(exception: BaseException) -> int | str | None:
    """Returns the exit status if the script merely ended; otherwise prints the traceback and returns any advice."""
    if isinstance(exception, BrokenPipeError) and output_has_no_reader():
        discard_output()
        return 0
    try:
        flush_output()
    except OSError:
        pass  # the first exception matters more
    if isinstance(exception, SystemExit):
        if exception.code is None or isinstance(exception.code, int):
            return exception.code or 0
        print(exception.code, file=sys.stderr)
        return 1
    if isinstance(exception, MisfitError):
        return str(exception)
    traceback = exception.__traceback__
    while traceback and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    sys.excepthook(type(exception), exception.with_traceback(traceback), traceback)
    from brisk_advice import advice_on

    return advice_on(exception)


class ColumnMethods:
    """Makes a sequence of a column, whose memory and buffer protocol are in C."""

    __slots__ = ()

    def _view(self: Any) -> memoryview:
        return memoryview(self)

    def __len__(self) -> int:
        return len(self._view())

    def __iter__(self) -> Iterator[Any]:
        view = self._view()
        return iter(view if view.ndim == 1 else view.tolist())

    def __getitem__(self, index: Any) -> Any:
        view = self._view()
        if view.ndim == 1 or not isinstance(index, int):
            return view[index]
        return view[index : index + 1 or None].tolist()[0]

    def __eq__(self, other: object) -> Any:
        """Compares each row, as numpy does: a plain False would select no rows without a word."""
        return self.__array__() == other

    def __ne__(self, other: object) -> Any:
        return self.__array__() != other

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        return numpy.array(self._view(), dtype) if copy else numpy.asarray(self._view(), dtype)

    def tolist(self) -> list[Any]:
        return self._view().tolist()


class Batch:
    """Consecutive samples as columns. docs/scripting.md lists them."""

    def __init__(
        self, columns: dict[str, Any], fields: dict[str, dict[str, Any]], events: list[str], comms: list[str],
        dsos: list[str], symbols: list[str], strings: list[str], stacks: list[tuple[int, ...]],
    ) -> None:
        self.columns, self.fields = columns, fields
        self.events, self.comms, self.dsos, self.symbols, self.strings = events, comms, dsos, symbols, strings
        self.stacks = stacks
        vars(self).update(columns)

    def __len__(self) -> int:
        return len(self.columns["time"])

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def to_pandas(self) -> Any:
        """A DataFrame over the same memory, with event, comm, dso and symbol as categories."""
        import pandas

        columns = {name: column.__array__() for name, column in self.columns.items()}
        for name in ("event", "comm", "dso", "symbol"):
            names = pandas.Index(getattr(self, name + "s"), dtype=object)
            columns[name] = pandas.Categorical.from_codes(columns[name], names)
        return pandas.DataFrame(columns, copy=False)
