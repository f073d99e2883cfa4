"""The command lines that read each kind of file. They run in the folder that world.py fills."""

ONE = "--jobs 1"
ROOT = f"{ONE} --symfs root"
SYMBOLS = f"{ROOT} --kallsyms kallsyms"
INPUT = f"-i in.data {SYMBOLS}"
KERNEL = f"-i in.data {ONE} --kallsyms kallsyms"
EXPORTS = "pprof speedscope firefox trace-event jsonl csv sqlite gmon".split()
SIDE_BAND = "--show-mmap-events --show-task-events --show-switch-events --show-lost-events --show-round-events"
DETAILS = "+addr,+data_src,+weight,+brstacksym,+iregs,+uregs,+phys_addr,+insn,+symoff"
JIT_ANNOTATE = f"jit-annotate {ONE} --objdump ./objdump -i lists.data"

MAIN_READERS = [f"script {INPUT}", f"report --stdio {INPUT}", f"flame -o out/flame.svg {INPUT}"]

# By the family of recordings that takes them furthest.
RECORDING_READERS = {
    "samples": [
        *MAIN_READERS,
        f"script --header -I {SIDE_BAND} -F +srcline,+misc {INPUT}",
        f"report --stdio --no-children -g callee -s comm,cpu,dso,sym,srcline {INPUT}",
        f"report -D {INPUT}",
        f"report --stats {INPUT}",
        f"fold --all --srcline {INPUT}",
        f"annotate --stdio --objdump ./objdump {INPUT}",
        f"diff {SYMBOLS} good.data in.data",
        "evlist -v -i in.data",
        f"buildid-list -H {ONE} -i in.data",
        f"summary -I 100ms {ONE} -i in.data",
        f"summary --json {ONE} -i in.data",
        f"doctor {INPUT}",
        f"html -o out/report.html {INPUT}",
        f"reduce -o out/reduced.brisk {INPUT}",
        f"merge -o out/merged.brisk {SYMBOLS} good.data in.data",
        f"inject -b -o out/injected.data {INPUT}",
        f"inject -B -o out/injected.data {INPUT}",
        f"inject --aslr -o out/injected.data {INPUT}",
        "repair -o out/repaired.data -i in.data",
        f"archive -o out/archive.tar.bz2 {INPUT}",
        f"data convert -f --to-json out/data.json {INPUT}",
        "opreport -l -c -R root --recording in.data",
        "opreport -l -d -X -R root --recording in.data",
        "opannotate -s -R root --recording in.data",
        "opgprof -o out/gmon.out -R root --recording in.data",
        "oparchive -l -R root --recording in.data",
        "opimport -f -o out/imported.data in.data",
        f"report --mmaps {INPUT}",
        f"kvm --host report --stdio {INPUT}",
        *(f"export --format {name} -o out/{name} {INPUT}" for name in EXPORTS),
    ],
    "groups": [
        f"script -F {DETAILS} {INPUT}",
        f"report --stdio --group --no-branch-stack {INPUT}",
        f"report --stdio --mem-mode --no-branch-stack {INPUT}",
        f"report --stdio --branch-history {INPUT}",
        f"report --stdio --mem-mode --no-branch-stack -F op,cache,memory,dtlb,sym {INPUT}",
        f"mem -D {ONE} -i in.data report",
        f"c2c report --show-all -N -c tid,iaddr {INPUT}",
        f"c2c report --show-all --json {INPUT}",
    ],
    "sched": [
        f"sched latency {ONE} -i in.data",
        f"sched map {ONE} -i in.data",
        f"sched timehist -SwMV --state {INPUT}",
        f"timechart -o out/chart.svg {INPUT}",
        f"report --stdio -s trace {INPUT}",
        f"data convert -f --all --to-ctf out/ctf {INPUT}",
    ],
    "schedstat": ["sched stats report -i in.data", "sched stats report -C 1 -v -i in.data",
                  "sched stats diff in.data in.data"],
    "locks": [
        f"lock contention -v --output - {KERNEL}", f"lock report -c --output - {KERNEL}",
        f"lock info --json {KERNEL}",
    ],
    "allocations": [f"kmem --slab --page --live --caller --alloc {KERNEL} stat"],
    "work": [f"kwork report -S {INPUT}", f"kwork timehist -g {INPUT}", f"kwork top {ONE} -i in.data"],
    "syscalls": [f"trace -S {INPUT}"],
    "kvm": [f"kvm stat report {ONE} -i in.data", f"kvm stat report --event mmio {ONE} -i in.data"],
    "stat": ["stat report -o out/counts -i in.data", "stat report --per-core -j -o out/counts -i in.data"],
}
ALL_RECORDING_READERS = [line for lines in RECORDING_READERS.values() for line in lines]


def symbol_readers(recording: str, options: str = SYMBOLS) -> list[str]:
    return [f"script -F +srcline,+symoff -i {recording} {options}", f"report --stdio -g none -i {recording} {options}"]


# For each target, where its input goes and what reads it.
FILE_TARGETS = {
    "recording": ("in.data", ALL_RECORDING_READERS),
    "text": ("in.txt", [
        "fold --all -i in.txt", "fold --tid --addrs -i in.txt", "flame -o out/flame.svg -i in.txt",
        "report --stdio -i in.txt", "html -o out/report.html -i in.txt",
    ]),
    "summary": ("in.brisk", [
        f"fold {ONE} -i in.brisk", f"report --stdio {ONE} -i in.brisk", f"flame {ONE} -o out/flame.svg -i in.brisk",
        f"merge {ONE} -o out/merged.brisk good.brisk in.brisk", f"html {ONE} -o out/report.html -i in.brisk",
        f"diff {ONE} good.brisk in.brisk", f"export {ONE} --format pprof -o out/pprof -i in.brisk",
    ]),
    "elf": ("root/bin/in.ko", [
        *symbol_readers("elf.data"), f"annotate --stdio -l --objdump ./objdump -i elf.data {SYMBOLS}",
        f"{JIT_ANNOTATE} root/bin/in.ko objects.map",
    ]),
    "jitdump": ("root/in/jit-10.dump", [
        *symbol_readers("jit.data"), f"inject --jit -o out/injected.data -i jit.data {SYMBOLS}",
    ]),
    # One file is the map of process 30, kallsyms, and a guest's kallsyms and modules.
    "symbol-list": ("root/tmp/perf-30.map", [
        f"script -i lists.data {SYMBOLS}",
        f"script -i lists.data {ROOT} --kallsyms root/tmp/perf-30.map",
        f"script -i lists.data {SYMBOLS} --guestkallsyms kallsyms --guestmodules root/tmp/perf-30.map",
        f"{JIT_ANNOTATE} root/bin/app root/tmp/perf-30.map",
    ]),
    "archive": ("in.tar", ["archive --unpack in.tar"]),
    # One file is .perfconfig, an event table, and what objdump prints.
    "settings": ("config", [
        f"report --stdio -i good.data {SYMBOLS}", "list --import tables",
        f"annotate --stdio -s parse --objdump ./replayed-objdump -i good.data {SYMBOLS}",
    ]),
}
