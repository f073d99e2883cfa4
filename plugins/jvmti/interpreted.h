/*
 * Methods that the JVM interprets. All of them run in one piece of code, whose frames hold the address of
 * HotSpot's own object for the method. So the dump gives that slot, and a name for each such address.
 */
#pragma once

#include <jvmti.h>

#include "dump_file.h"

/* Whether this JVM's frames and method ids are as we know them. The rest is only for such a one. */
bool interpreted_can_be_named(jvmtiEnv *jvmti);

/* Writes the debug record for the interpreter's own code to an empty buffer. */
void interpreted_describe_interpreter(struct buffer *out, const void *code);

/* Passes over a class that is not prepared yet, or has no methods. */
MUST_USE struct error *interpreted_add_class(struct dump_file *file, jvmtiEnv *jvmti, jclass class);
MUST_USE struct error *interpreted_add_loaded_classes(struct dump_file *file, jvmtiEnv *jvmti);
