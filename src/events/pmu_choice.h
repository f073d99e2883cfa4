/* --cputype and --pmu-filter. */
#pragma once

#include "events/event_list.h"

/*
 * Where one typed event became several, drops those of other PMUs than the named one, with their groups.
 * "atom" stands for "cpu_atom".
 */
MUST_USE struct error *event_list_keep_pmu(struct event_list *list, const char *name);
