#pragma once

#include "base/memory.h"

/*
 * The name as perf shows it, without parameters: C++, Rust (both schemes), D and OCaml. A suffix
 * "@plt" is kept. Returns NULL if the name is not mangled. The caller frees the result.
 */
MUST_USE char *demangle(const char *name);

/* "module::procedure" from the spelling of GNU Fortran, Intel's or Flang, which perf leaves alone; or NULL. */
MUST_USE char *demangle_fortran(const char *name);

/* Of a function's name, without what a compiler adds for a clone or a part: ".isra.0", " [clone .cold]". */
size_t length_without_clone_suffix(const char *name);
