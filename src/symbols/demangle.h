#pragma once

#include "base/memory.h"

/*
 * The name as perf shows it, without parameters: C++, Rust (both schemes), D and OCaml. A suffix
 * "@plt" is kept. Returns NULL if the name is not mangled. The caller frees the result.
 */
MUST_USE char *demangle(const char *name);

/* "module::procedure" from the spelling of GNU Fortran, Intel's or Flang, which perf leaves alone; or NULL. */
MUST_USE char *demangle_fortran(const char *name);
