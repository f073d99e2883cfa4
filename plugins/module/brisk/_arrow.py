"""The library's side of a table: a stream in Arrow's C interface. ctypes lets go of the GIL in every call."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Iterator, Sequence
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

NAMES = b"names"  # in place of the format of a dictionary's indexes
NUMPY_TYPES = {b"l": "=i8", b"L": "=u8", b"i": "=i4", NAMES: "=i4"}
PATIENCE_MILLISECONDS = 50
CAPSULE_NAME = b"arrow_array_stream"


class Error(Exception):
    """Bad input or a wrong option, with the message that the command would print."""


class DataWarning(UserWarning):
    """What makes the data less than it seems, such as lost samples or missing symbols."""


class Schema(ctypes.Structure):
    pass


class Array(ctypes.Structure):
    pass


class Stream(ctypes.Structure):
    pass


Schema._fields_ = [
    ("format", c_char_p), ("name", c_char_p), ("metadata", c_char_p), ("flags", c_int64), ("n_children", c_int64),
    ("children", POINTER(POINTER(Schema))), ("dictionary", POINTER(Schema)),
    ("release", CFUNCTYPE(None, POINTER(Schema))), ("private_data", c_void_p)]
Array._fields_ = [
    ("length", c_int64), ("null_count", c_int64), ("offset", c_int64), ("n_buffers", c_int64), ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)), ("children", POINTER(POINTER(Array))), ("dictionary", POINTER(Array)),
    ("release", CFUNCTYPE(None, POINTER(Array))), ("private_data", c_void_p)]
Stream._fields_ = [
    ("get_schema", CFUNCTYPE(c_int, POINTER(Stream), POINTER(Schema))),
    ("get_next", CFUNCTYPE(c_int, POINTER(Stream), POINTER(Array))),
    ("get_last_error", CFUNCTYPE(c_char_p, POINTER(Stream))),
    ("release", CFUNCTYPE(None, POINTER(Stream))), ("private_data", c_void_p)]

library = ctypes.CDLL(str(Path(__file__).with_name("libbrisk.so")))
library.brisk_start.argtypes, library.brisk_start.restype = [POINTER(c_char_p), c_bool, POINTER(Stream)], None
library.brisk_wait.argtypes, library.brisk_wait.restype = [POINTER(Stream), c_int], c_bool
library.brisk_take_note.argtypes, library.brisk_take_note.restype = [POINTER(Stream)], c_char_p
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, POINTER(Stream), c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi))
library.brisk_move.argtypes, library.brisk_move.restype = [POINTER(Stream)], POINTER(Stream)


def names_of(dictionary: Array) -> list[str]:
    offsets = (c_int64 * (dictionary.length + 1)).from_address(dictionary.buffers[1])[:]
    text = ctypes.string_at(dictionary.buffers[2], offsets[-1])
    return [text[start:end].decode() for start, end in zip(offsets, offsets[1:])]


class Column:
    """Takes a column out of its batch, and lends the numbers to numpy for as long as that needs them."""

    def __init__(self, array: Array, kind: bytes) -> None:
        self._array = Array.from_buffer_copy(array)
        array.release = type(array.release)()
        self.__array_interface__ = {"version": 3, "shape": (array.length,), "typestr": NUMPY_TYPES[kind],
                                    "data": (array.buffers[1], False)}

    def __del__(self) -> None:
        self._array.release(self._array)


class Reading:
    """One pass over the input."""

    def __init__(self, words: Sequence[bytes], is_one_batch: bool = False) -> None:
        self.stream = Stream()
        library.brisk_start((c_char_p * (len(words) + 1))(*words, None), is_one_batch, self.stream)

    def __enter__(self) -> Reading:
        return self

    def __exit__(self, *_: object) -> None:
        if self.stream.release:
            self.stream.release(self.stream)

    def call(self, function: Any, result: ctypes.Structure) -> None:
        """Waits in short steps, between which Ctrl-C gets through."""
        while not library.brisk_wait(self.stream, PATIENCE_MILLISECONDS):
            pass
        status = function(self.stream, result)
        while note := library.brisk_take_note(self.stream):
            warnings.warn(note.decode(errors="replace").replace("--event-filter", "event="), DataWarning, stacklevel=4)
        if status:
            raise Error(self.stream.get_last_error(self.stream).decode(errors="replace"))

    def columns(self) -> list[tuple[str, bytes]]:
        schema = Schema()
        self.call(self.stream.get_schema, schema)
        found = [(child[0].name.decode(errors="replace"), NAMES if child[0].dictionary else child[0].format)
                 for child in schema.children[:schema.n_children]]
        schema.release(schema)
        return found

    def batches(self) -> Iterator[list[Array]]:
        """The columns of each batch, which last until the next is asked for."""
        while True:
            batch = Array()
            self.call(self.stream.get_next, batch)
            if not batch.release:
                return
            try:
                yield [child[0] for child in batch.children[:batch.n_children]]
            finally:
                batch.release(batch)

    def capsule(self) -> object:
        """Hands the stream on, once it is known to begin well."""
        self.columns()
        return new_capsule(library.brisk_move(self.stream), CAPSULE_NAME,
                           ctypes.cast(library.brisk_destroy_capsule, c_void_p))
