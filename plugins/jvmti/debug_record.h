#pragma once

#include <jvmti.h>

#include "base/buffer.h"

/*
 * Writes a jitdump's debug record, with its inlined methods, to an empty buffer. `compile_info` is the
 * CompiledMethodLoad event's. Writes nothing if that describes no instruction.
 */
void debug_record_build(struct buffer *out, jvmtiEnv *jvmti, const void *code, size_t size,
			const void *compile_info);
