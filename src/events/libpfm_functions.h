/* What brisk uses of libpfm4. */
#pragma once

#include <perfmon/pfmlib.h>

#define LIBPFM_LIBRARY "libpfm.so.4"

#define LIBPFM_FUNCTIONS(X)          \
	X(pfm_initialize)            \
	X(pfm_terminate)             \
	X(pfm_strerror)              \
	X(pfm_get_os_event_encoding) \
	X(pfm_get_pmu_info)          \
	X(pfm_get_event_next)        \
	X(pfm_get_event_info)        \
	X(pfm_get_event_attr_info)
