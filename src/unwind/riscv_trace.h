/*
 * Rules for RISC-V code without tables. GCC emitted none there for C until release 13, and no frame
 * pointer either, so on older systems this is most code.
 */
#pragma once

#include "symbols/binary.h"
#include "unwind/riscv_instruction.h"
#include "unwind/rule.h"

/* An odd offset is a return address less one. */
bool riscv_trace_rule(struct binary *binary, uint64_t offset, struct unwind_rule *out);
