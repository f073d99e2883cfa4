"""What must work wherever brisk is installed."""

import os
from pathlib import Path

from support.tools import compile_program, require_sampling

OPROFILE_NAMES = "operf ocount opreport opannotate ophelp opgprof oparchive opimport opcontrol".split()

# Each imports a module that comes with brisk, and says where that was found.
SCRIPTS = {
    "python": ("names.py", """
import Util
names = set()
def process_event(event):
    names.add(event.get("symbol"))
def trace_end():
    print(Util.__file__, "spin" in names)
"""),
    "perl": ("names.pl", """
use Perf::Trace::Util;
my $samples = 0;
sub process_event { $samples++ }
sub trace_end { print $INC{"Perf/Trace/Util.pm"}, $samples ? " True" : " False", "\\n" }
"""),
}


def check_flame(brisk):
    """Leaves `spinner` and a perf.data of it in the current folder."""
    require_sampling()
    compile_program("named_spin.c", "spinner", "-O1")
    brisk("flame", "-e", "cpu-clock:u", "--", "./spinner", 40)
    picture = Path("flame.svg").read_text()
    assert picture.rstrip().endswith("</svg>") and ">spin<" in picture and ">main<" in picture
    brisk("record", "-o", "perf.data", "-g", "-e", "cpu-clock:u", "./spinner", 20)


def check_script(brisk, language, companions):
    name, text = SCRIPTS[language]
    Path(name).write_text(text)
    module, has_samples = brisk("script", "-s", name).splitlines()[-1].rsplit(" ", 1)
    assert Path(os.path.normpath(module)).is_relative_to(companions)
    assert has_samples == "True"
