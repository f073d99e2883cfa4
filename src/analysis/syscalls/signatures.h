/* What each system call takes and returns. The arguments have the names that the kernel gives them. */
#pragma once

/*
 * Returns words such as "fd:fd *buf count:size =address", or NULL for a call that is not known. NAME is
 * an int, *NAME an address, and =TYPE the result, which is otherwise a long. A type is a kind of
 * value (table.c) or a set of constants (constants.c).
 */
const char *syscall_signature(const char *name, unsigned machine);
