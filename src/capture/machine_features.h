/* The header sections that describe this machine and this run. */
#pragma once

#include "perfdata/write/writer.h"

/* Host, kernel, CPU, memory, topology, caches, PMUs, and the command line, which ends with NULL. */
void machine_features_write(struct writer *writer, char *const *command_line);

/* Names the clock of the samples, and ties it to the time of day. */
void machine_features_write_clock(struct writer *writer, int clock_id);
