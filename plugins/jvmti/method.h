/* What the JVM knows of a Java method. */
#pragma once

#include <jvmti.h>

#include "base/memory.h"

struct method {
	char *name; /* "int app.Parser.next(java.lang.String, int[])", as the JDK's own map has it */
	char *file; /* "app/Parser.java", or "" */
	jvmtiLineNumberEntry *lines;
	jint line_count;
};

/* What the JVM no longer knows, as of an unloaded class, is named "[unknown]". */
void method_init(struct method *method, jvmtiEnv *jvmti, jmethodID id);
void method_deinit(struct method *method, jvmtiEnv *jvmti);

/* The line of a bytecode index, or 0. */
uint32_t method_line(const struct method *method, jint bytecode_index);

/* The name alone, given its class's signature; or NULL. The caller frees it. */
MUST_USE char *method_name(jvmtiEnv *jvmti, const char *holder, jmethodID id);

/* Frees what the JVM has allocated. Takes NULL. */
void give_back(jvmtiEnv *jvmti, void *memory);
