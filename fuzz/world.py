"""Fills the folder in which the targets run: the files that inputs refer to, and each target's command lines."""

import os
from pathlib import Path

from support import perfdata as pd
from support import summaries
from support.scheduler import ALL
from support.sysfs import make_sysfs

import recordings
import seeds
from readers import FILE_TARGETS
from recordings import CODE, GUEST_KERNEL, KERNEL, MODULE

# The real one takes far longer than all the rest.
OBJDUMP = """#!/bin/sh
start=${3#*=0x}
printf '%s <f>:\\n %s:\\t55 \\tpush %%rbp\\n' "$start" "$start"
"""


def put(path: str, contents: bytes | str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def listed_symbols() -> bytes:
    recording = recordings.with_processes(pd.Recording()).mmap(30, CODE, 0x10000, "//anon")
    for offset in 0, 0x28, 0x110, 0x900:
        recording.sample(pid=30, ip=CODE + offset)
        for start, mode in (KERNEL, pd.KERNEL), (MODULE, pd.KERNEL), (MODULE, GUEST_KERNEL):
            recording.sample(ip=start + offset, mode=mode)
    return bytes(recording.as_file())


def sampled_elf_file() -> bytes:
    """It is mapped as a library, and as a module in case it is an object file."""
    recording = recordings.copied_stacks(binary="/bin/in.ko", step=1).kernel_mmap(MODULE + 0x1000, 0x1000, "/bin/in.ko")
    for offset in range(0, 0x140, 0x20):
        recording.sample(ip=MODULE + 0x1000 + offset, time=99, mode=pd.KERNEL)
    return bytes(recording.as_file())


def make_world(folder: Path) -> None:
    """Makes the folder the current one."""
    for name in "home", "tmp", "out", "root/in", "tables":
        (folder / name).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    make_sysfs("sysfs", "intel")
    for number, point in enumerate(ALL, 1):
        for name, text in ("id", f"{number}\n"), ("format", point.text(number)):
            put(f"tracefs/events/{point.name.replace(':', '/')}/{name}", text)
    for target, (path, lines) in FILE_TARGETS.items():
        put(f"targets/{target}", "\n".join([path, *lines]))
    put("config", "")
    Path("tables/core.json").symlink_to("../config")
    for name, script in ("objdump", OBJDUMP), ("replayed-objdump", "#!/bin/sh\nexec cat config\n"):
        put(name, script)
        Path(name).chmod(0o755)
    put("kallsyms", seeds.KALLSYMS)
    put("root/src/subject.c", seeds.SUBJECT.read_bytes())
    put("root/bin/app", seeds.compile_subject())
    put("root/tmp/perf-10.map", seeds.JIT_MAP)
    put("objects.map", seeds.OBJECT_MAP)
    put("root/jit-10.dump", recordings.jit_dump().data)
    put("good.data", recordings.frame_pointers().as_file())
    put("elf.data", sampled_elf_file())
    put("jit.data", recordings.jit("/in/jit-10.dump").as_file())
    put("lists.data", listed_symbols())
    summaries.write_summary("good.brisk", summaries.Source({"a;b": 2, "a;c": 1}, id=99))
