/* The kernel that this process runs on. An id has size 0 if it cannot be had. */
#pragma once

#include "base/build_id.h"
#include "base/bytes.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"

/* Reads a file such as /sys/kernel/notes. */
struct build_id build_id_in_notes_file(const char *path);

struct build_id running_kernel_build_id(void);

/* `name` is as in /proc/modules, such as "ext4". */
struct build_id running_module_build_id(const char *name);

/* This process's vDSO as an ELF file; empty if there is none. */
struct span running_vdso(void);
struct build_id running_vdso_build_id(void);
