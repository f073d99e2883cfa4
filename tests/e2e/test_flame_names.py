"""Where pictures name more than perf's text does."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.binaries import sampled, symbols_of
from support.tools import compile_program, require_sampling

FORTRAN = {
    "__m_MOD_heavy": "m::heavy",
    "__grid_2d.impl_MOD_step._omp_fn.0": "grid_2d.impl::step._omp_fn.0",
    "solver_mp_advance_": "solver::advance",
    "_QMsolverFouterPinner": "solver::outer::inner",
    "_QPfree_standing": "free_standing",
}
OTHERS = "__MOD_x", "__m_MOD_", "s_mp_add", "_QQmain", "_Q", "_QM", "__Upper_MOD_x", "MAIN__"


def labels(brisk, *arguments, **options):
    svg = brisk("flame", "-o", "-", *arguments, **options)
    return {label[0] for label in json.loads(ElementTree.fromstring(svg).find("{*}script[@id='graph']").text)["labels"]}


def test_fortran_procedures_have_their_module(brisk):
    folded = "".join(f"{name} 1\n" for name in (*FORTRAN, *OTHERS))
    assert labels(brisk, input=folded) == {"all", *FORTRAN.values(), *OTHERS}
    assert sorted(brisk("fold", input=folded).splitlines()) == sorted(folded.splitlines())


def test_fortran_names_stay_in_perfs_text_and_on_request(brisk):
    Path("m.c").write_text("void __m_MOD_heavy(void) {} int main(void) {}")
    program = compile_program(Path("m.c"), "m")
    sampled(program, [symbols_of(program)["__m_MOD_heavy"][0]]).write()
    assert "m::heavy" in labels(brisk, "-i", "perf.data")
    assert "__m_MOD_heavy" in labels(brisk, "-i", "perf.data", "--no-demangle")
    assert "__m_MOD_heavy" in brisk("script")


@pytest.mark.parametrize("mode, is_shown", [("unwind", True), ("fp", False)])
def test_inlined_functions_are_drawn_where_stacks_were_unwound(brisk, mode, is_shown):
    require_sampling()
    program = compile_program("inlined.c", "inlined", "-O2", "-g")
    brisk("record", "-e", "cpu-clock:u", "--call-graph", mode, program, 50_000_000)
    plain, inlined = labels(brisk, "--no-inline"), labels(brisk, "--inline")
    assert inlined > plain and labels(brisk) == (inlined if is_shown else plain)
    assert brisk("script") == brisk("script", "--no-inline")
