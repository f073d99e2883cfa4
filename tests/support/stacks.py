"""Reading the stacks that `script` prints."""

import re
from typing import NamedTuple


class Frame(NamedTuple):
    address: int
    name: str
    binary: str  # "inlined" for an inlined function


def read_stacks(program, *arguments, **options):
    """Each stack has its innermost frame first."""
    text = program("script", "-F", "tid,ip,sym,dso", *arguments, **options)
    blocks = (re.findall(r"^\t *([0-9a-f]+) (.*) \((.*)\)$", block, re.M) for block in text.split("\n\n") if block)
    return [[Frame(int(address, 16), name, binary) for address, name, binary in block] for block in blocks]


def path_of(stack):
    """As in a folded stack, with a semicolon at each end too."""
    return ";" + "".join(frame.name + ";" for frame in reversed(stack))


def count_paths(stacks, pattern):
    return sum(bool(re.search(pattern, path_of(stack))) for stack in stacks)


def check_scenes(stacks):
    """For a recording of workloads/stacks.c, without inlines."""
    working = [stack for stack in stacks if stack and (stack[0].name in ("spin", "labs") or "vdso" in stack[0].binary)]
    # A 32-bit program makes every system call through the vDSO, before and after main too.
    assert count_paths(working, r";(main|thread_main|__libc_start_main\w*|start_thread);") == len(working)
    spinning = [stack for stack in working if stack[0].name == "spin"]
    scenes = [";main;plain;spin;$", ";main;signalled;.*;handler;spin;$", ";main;realigned;spin;$",
              ";thread_main;spin;$"]
    counts = [count_paths(spinning, scene) for scene in scenes]
    assert all(counts) and sum(counts) == len(spinning), counts
    assert count_paths([stack for stack in working if "vdso" in stack[0].binary], ";main;in_vdso;")
