"""Samples as objects, with the registers that Intel's PEBS puts in a sample's raw data."""

import struct

EVTYPE_GENERIC, EVTYPE_PEBS, EVTYPE_PEBS_LL, EVTYPE_IBS = range(4)

_PEBS_SIZE, _LOAD_LATENCY_SIZE = 144, 176


class PerfEvent:
    event_num = 0
    """How many were made."""

    def __init__(
        self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes, ev_type: int = EVTYPE_GENERIC
    ) -> None:
        self.name, self.comm, self.dso, self.symbol = name, comm, dso, symbol
        self.raw_buf, self.ev_type = raw_buf, ev_type
        PerfEvent.event_num += 1

    def _set_words(self, names: str, offset: int) -> None:
        vars(self).update(zip(names.split(), struct.unpack_from(f"{len(names.split())}Q", self.raw_buf, offset)))

    def show(self) -> None:
        print(f"PMU event: name={self.name:>12}, symbol={self.symbol:>24}, comm={self.comm:>8}, dso={self.dso:>12}")


class PebsEvent(PerfEvent):
    pebs_num = 0

    def __init__(self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes, ev_type: int = EVTYPE_PEBS) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        self._set_words("flags ip ax bx cx dx si di bp sp", 0)
        PebsEvent.pebs_num += 1


class PebsNHM(PebsEvent):
    """With the load latency that Nehalem added: data address, source and cycles."""

    pebs_nhm_num = 0

    def __init__(
        self, name: str, comm: str, dso: str, symbol: str, raw_buf: bytes, ev_type: int = EVTYPE_PEBS_LL
    ) -> None:
        super().__init__(name, comm, dso, symbol, raw_buf, ev_type)
        self._set_words("status dla dse lat", _PEBS_SIZE)
        PebsNHM.pebs_nhm_num += 1


def create_event(name: str, comm: str, dso: str, symbol: str, raw_buf: bytes) -> PerfEvent:
    """Chooses the class by the size of the raw data."""
    kinds: dict[int, type[PerfEvent]] = {_PEBS_SIZE: PebsEvent, _LOAD_LATENCY_SIZE: PebsNHM}
    return kinds.get(len(raw_buf), PerfEvent)(name, comm, dso, symbol, raw_buf)
