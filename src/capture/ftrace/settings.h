/* From the options to tracefs's files. */
#pragma once

#include "capture/ftrace/instance.h"
#include "capture/ftrace/tracing.h"

/* Opens the instance and starts the tracer in it, with tracing still off. */
MUST_USE struct error *tracer_set_up(struct ftrace_instance *instance, const struct tracing_options *options,
				     const struct target *target);
