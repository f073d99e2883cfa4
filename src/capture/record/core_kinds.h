/* On a hybrid processor one typed event stands for several, one for each kind of core. Not all can always be used. */
#pragma once

#include "capture/target.h"
#include "events/event_list.h"

/* Whether the event's PMU counts on that CPU. */
bool request_covers_cpu(const struct event_request *request, int cpu);
bool request_covers_cpus(const struct event_request *request, const struct cpu_list *cpus);

/* Removes the events for a kind that none of the CPUs is, provided that another kind has events. */
void core_kinds_keep_present(struct event_list *list, const struct cpu_list *cpus, struct notes *notes);

/* If one kind cannot sample cycles, a plain `cycles` replaces those of all kinds, for one clock to take its place. */
void core_kinds_join_unsampled_cycles(struct event_list *list);
