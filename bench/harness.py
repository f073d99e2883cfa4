"""What the suites share: the recorded workloads, and timing a command beside its peer."""

import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MEMORY_LIMIT_MB = 128
COMPILES = "g++ -std=c++17 -O2 -c job.cpp -o /dev/null; for i in $(seq 40); do gcc -O2 -c tiny.c -o /dev/null; done"
JAVA = f"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit {shlex.quote(str(ROOT / 'bench' / 'Compiler.java'))}"
RUST = "for i in $(seq 6); do rustc -O generic.rs; done"

# The arguments of `perf record`, run in the workloads' folder.
WORKLOADS = {
    "flat": "-e cpu-clock -F 40000 ./job_fp 20",
    "fp": "-e cpu-clock -F 40000 -g ./job_fp 12",
    "fp-tenfold": "-e cpu-clock -F 40000 -g ./job_fp 120",
    "dwarf": "-e cpu-clock -F 4000 --call-graph dwarf ./job 6",
    "build": f"-e cpu-clock -F 2000 --call-graph dwarf sh -c '{COMPILES}'",
    "syscalls": "-e raw_syscalls:sys_enter,raw_syscalls:sys_exit dd if=/dev/zero of=/dev/null bs=1 count=400000",
    "javac": f"-e cpu-clock -F 10000 -g java -XX:+PreserveFramePointer {JAVA}",
    "jvm": f"-e cpu-clock -F 1000 --call-graph dwarf,16384 java {JAVA}",
    "rustc": f"-e cpu-clock -F 4000 --call-graph dwarf,32768 sh -c '{RUST}'",
    "processes": "-e cpu-clock -F 10000 -g sh -c 'for i in $(seq 8000); do /bin/ls / >/dev/null; done'",
}


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Bench:
    """In a command, `brisk` is the build under test, {data} the recording and {scratch} an empty folder."""

    def __init__(self, folder: Path, runs: int) -> None:
        self.folder, self.runs = folder, runs
        self.brisk = str(ROOT / "build" / "brisk")
        self.environment = {**os.environ, "HOME": str(folder / "home"), "PYTHONDONTWRITEBYTECODE": "1"}
        self.environment.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
        self.met = self.missed = 0
        self.prepare_folder()

    def prepare_folder(self) -> None:
        """Recordings name the running kernel's addresses, so they are made once for each boot."""
        boot, stamp = Path("/proc/sys/kernel/random/boot_id").read_text(), self.folder / "boot"
        if stamp.exists() and stamp.read_text() == boot:
            return
        (self.folder / "home").mkdir(parents=True, exist_ok=True)
        for old in self.folder.glob("*.data"):
            old.unlink()
        for source in ("job.cpp", "generic.rs"):
            shutil.copyfile(ROOT / "bench" / source, self.folder / source)
        (self.folder / "tiny.c").write_text("int main(void) { return 0; }\n")
        self.check("g++ -std=c++17 -O2 -g -pthread job.cpp -o job")
        self.check("g++ -std=c++17 -O2 -g -pthread job.cpp -o job_fp -fno-omit-frame-pointer")
        stamp.write_text(boot)

    def words(self, command: str, data: Path | None = None, scratch: str = "") -> list[str]:
        words = [word.replace("{data}", str(data)).replace("{scratch}", scratch) for word in shlex.split(command)]
        return [self.brisk if words[0] == "brisk" else words[0], *words[1:]]

    def check(self, command: str, data: Path | None = None) -> bytes:
        """Runs a command in the workloads' folder, and returns what it prints. Its notes are shown if it fails."""
        result = subprocess.run(
            self.words(command, data), cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if result.returncode:
            raise ChildProcessError(f"`{command}` failed: {result.stderr.decode(errors='replace')}")
        return result.stdout

    def workload(self, name: str) -> Path:
        path = self.folder / f"{name}.data"
        if not path.exists():
            print(f"      recording {name}", flush=True)
            self.check(f"perf record -q --no-bpf-event -m 8192 -o part {WORKLOADS[name]}")
            (self.folder / "part").rename(path)
        return path

    def measure(self, command: str, data: Path | None = None) -> Cost:
        """One run, with its output discarded."""
        with tempfile.TemporaryDirectory() as scratch:
            began = time.perf_counter()
            child = subprocess.Popen(
                self.words(command, data, scratch), cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - began
            child.returncode = status
        if status:
            raise ChildProcessError(f"`{command}` failed")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def measure_in_turn(self, commands: Sequence[tuple[str, Path | None]]) -> list[Cost]:
        """After a warm-up of the first, the median wall and CPU time and the largest memory of each."""
        self.measure(*commands[0])
        rounds = [[self.measure(*command) for command in commands] for _ in range(self.runs)]
        return [
            Cost(statistics.median(cost.wall for cost in costs), statistics.median(cost.cpu for cost in costs),
                 max(cost.megabytes for cost in costs))
            for costs in zip(*rounds)
        ]

    def judge(self, is_met: bool, text: str) -> None:
        self.met, self.missed = self.met + is_met, self.missed + (not is_met)
        print(f"{'ok   ' if is_met else 'SHORT'} {text}", flush=True)

    def compare(self, data: Path | None, arguments: str, target: float, peer: str = "",
                megabytes: int = MEMORY_LIMIT_MB) -> None:
        """Holds `brisk ARGUMENTS` to `target` times the speed of the peer, by default `perf ARGUMENTS`."""
        peer = peer or f"perf {arguments}"
        program = peer.split()[0]
        label = f"{data.stem if data else 'live'}: {arguments.replace(' -i {data}', '')} vs {program}"
        label = label.replace(f"{ROOT}/", "")
        if program != "brisk" and not shutil.which(program):
            print(f"skip  {label}: {program} is not on PATH")
            return
        ours, theirs = self.measure_in_turn([(f"brisk {arguments}", data), (peer, data)])
        ratio = theirs.wall / ours.wall
        self.judge(
            ratio >= target and ours.megabytes <= megabytes,
            f"{label}: {ratio:.1f}x (target {target:g}x); {ours.wall:.3f} s, {ours.megabytes:.0f} MB "
            f"against {theirs.wall:.3f} s, {theirs.megabytes:.0f} MB",
        )
