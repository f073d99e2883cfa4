"""brisk kmem, on recordings whose right answers are known."""

import json
import re
from pathlib import Path

import pytest

from support.kernel_events import (
    HEAP, KFREE, KMALLOC, PAGE_ALLOC, PAGE_FREE, PAGES, SLAB, Kernel, inside, simulate_allocations)

OS_RELEASE, CPU_TOPOLOGY, NUMA_TOPOLOGY = 4, 13, 14


class Allocator(Kernel):
    def __init__(self):
        super().__init__(*SLAB, *PAGES, with_stacks=True)

    def next(self, tracepoint, **values):
        return self.at(1000 * len(self.times), tracepoint, **values)

    def get(self, offset, caller, wanted, size, node=-1, cpu=0):
        return self.next(KMALLOC, cpu=cpu, ptr=offset and HEAP + offset, call_site=inside(caller)[0], bytes_req=wanted,
                         bytes_alloc=size, node=node)

    def put(self, offset, cpu=0):
        return self.next(KFREE, cpu=cpu, ptr=offset and HEAP + offset)

    def get_pages(self, frame, caller, order=0, kind=0):
        return self.next(PAGE_ALLOC, pfn=frame, order=order, migratetype=kind, gfp_flags=0xDC0,
                         stack=inside("__alloc_pages", "__get_free_pages", caller))

    def put_pages(self, frame, order=0):
        return self.next(PAGE_FREE, pfn=frame, order=order)


def text(program, *options):
    return program("--buildid-dir", Path("cache").resolve(), "kmem", *options, "stat")


def figures(brisk, *options):
    return json.loads(text(brisk, "--json", *options))


def by_caller(rows, *names):
    return {row["caller"]["function"]: tuple(row[name] for name in names) for row in rows}


@pytest.mark.release_only
@pytest.mark.parametrize("options", [
    "", "--caller --alloc", "--caller -s pingpong,bytes -l 5 --alloc -s ptr -l 7", "--caller --raw-ip -s callsite",
    "--alloc --time 10.0002,10.0009", "--slab --page", "--page --caller --alloc", "--page --live --caller --alloc",
    "--page --caller -s order,hit -l 9 --alloc -s page -l 4"])
def test_same_text_as_perf(as_perf, options):
    """In the tables of pages perf prints a wrong address in place of the call site."""
    simulate_allocations(3000).write()
    assert "SUMMARY" in as_perf.answers(
        lambda program: re.sub(r"(?m)(UNMOVABL \|.*\|).*", r"\1", text(program, *options.split())))


@pytest.mark.threads
def test_the_first_rows_are_those_of_the_whole_table(brisk):
    simulate_allocations(6000).write()
    whole = figures(brisk, "--slab", "--page", "--alloc", "--jobs", 1)
    first = figures(brisk, "--slab", "--page", "--alloc", "-l", 5, "--jobs", 3)
    assert len(whole["slab"]["addresses"]) > 20
    assert first["slab"]["addresses"] == whole["slab"]["addresses"][:5]
    assert first["page"]["pages"] == whole["page"]["pages"][:5]


def test_slab(brisk):
    kernel = Allocator().get(64, "caller_1", 10, 16).put(64, cpu=1).put(128)
    kernel.get(64, "caller_2", 100, 128).put(64).put(64, cpu=1)  # the second was allocated in bulk
    kernel.get(0, "caller_3", 1000, 1024).put(0).get(256, "caller_1", 500, 512).write()
    slab = figures(brisk, "--caller", "--alloc")["slab"]
    assert (slab["requested"], slab["allocated"], slab["freed"], slab["allocations"]) == (610, 656, 272, 3)
    assert by_caller(slab["callers"], "allocated", "requested", "hits", "ping_pongs") == {
        "caller_1": (528, 510, 2, 1), "caller_2": (128, 100, 1, 0)}
    assert [(int(row["address"], 16) - HEAP, row["hits"], row["ping_pongs"]) for row in slab["addresses"]] == [
        (64, 2, 1), (256, 1, 0)]


def test_nodes_are_those_of_the_recorded_machine(brisk):
    kernel = Allocator()
    kernel.features[CPU_TOPOLOGY] = kernel.pack("6I", 0, 0, 0, 0, 0, 1)
    kernel.features[NUMA_TOPOLOGY] = kernel.pack("I", 2) + b"".join(
        kernel.pack("IQQ", node, 0, 0) + kernel.string(node) for node in (0, 1))
    for node in 1, 1, 0, -1:
        kernel.get(64, "caller_1", 8, 8, node=node, cpu=1)
    kernel.write()
    assert "Cross CPU allocations: 1/4" in text(brisk)


def test_live_pages(brisk):
    kernel = Allocator().get_pages(8, "caller_1").get_pages(8, "caller_2")  # its free was not recorded
    kernel.get_pages(16, "caller_3", order=2).put_pages(19).put_pages(16)  # split, and freed in part
    kernel.get_pages(32, "caller_4", order=1).put_pages(33).put_pages(32).put_pages(99)
    kernel.get_pages(2**64 - 1, "caller_5", order=3).write()
    assert by_caller(figures(brisk, "--page", "--caller")["page"]["callers"], "bytes", "hits") == {
        "caller_1": (4096, 1), "caller_2": (4096, 1), "caller_3": (16384, 1), "caller_4": (8192, 1)}
    live = figures(brisk, "--page", "--live", "--caller", "--alloc")["page"]
    assert by_caller(live["callers"], "bytes", "hits") == {"caller_2": (4096, 1), "caller_3": (8192, 1)}
    assert [(row["pfn"], row["bytes"]) for row in live["pages"]] == [(16, 8192), (8, 4096)]
    assert [tuple(live[name].values()) for name in ("allocated_and_freed", "only_freed", "failed")] == [
        (1, 16384), (1, 4096), (1, 32768)]


@pytest.mark.parametrize("release, mobility", [("6.1.0", " MOVABLE"), ("3.10.0", " RECLAIM")])
def test_a_row_of_pages(brisk, release, mobility):
    kernel = Allocator().get_pages(8, "caller_1", order=13, kind=1)
    kernel.features[OS_RELEASE] = kernel.string(release)
    kernel.write()
    printed = text(brisk, "--page", "--caller")
    assert f"            32768 |         1 |    13 | {mobility} | K|Z       | caller_1+10\n" in printed
    assert "# 00000dc0: K|Z: GFP_KERNEL|__GFP_ZERO\n" in printed and "\n   13   " in printed
    assert f"| {inside('caller_1')[0]:#x}\n" in text(brisk, "--page", "--caller", "--raw-ip")


def test_options_after_stat_and_the_configured_allocator(brisk, monkeypatch):
    simulate_allocations(100).write()
    assert brisk("kmem", "stat", "--alloc", "-l", 2) == brisk("kmem", "-l", 2, "--alloc", "stat")
    Path("config").write_text("[kmem]\ndefault = page\n")
    monkeypatch.setenv("PERF_CONFIG", "config")
    assert list(figures(brisk)) == ["version", "page"]


def test_mistakes_are_explained(brisk):
    simulate_allocations(100, SLAB).write()
    assert "brisk kmem --page record" in brisk.fails("kmem", "--page", "stat")
    assert "--live goes with --page" in brisk.fails("kmem", "--live", "stat")
    assert "'order' is none of ptr" in brisk.fails("kmem", "--caller", "-s", "order", "stat")
    assert "--kallsyms" in brisk.run("kmem", "--caller", "stat").stderr
