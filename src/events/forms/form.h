/*
 * The ways of writing one event. To add one, write its function and add a row to the table in
 * parse.c. The parser deals with groups, modifiers, the common terms and the name.
 */
#pragma once

#include "events/catalog.h"
#include "events/terms.h"

struct event_text {
	const char *head; /* what precedes the terms and modifiers */
	bool has_slashes;
	struct event_terms terms; /* without the common ones */
	/* A form that cannot tell whether the event exists says why here, for when no other knows it. */
	struct error *doubt;
};

/*
 * Adds the requests that the text stands for with event_list_add, or none if it is not of this
 * form. A request that is left without a name gets the text as typed.
 */
typedef struct error *event_form(struct event_list *list, struct event_text *text);

event_form event_form_generic; /* cycles, cs, L1-dcache-loads, r1a8, duration_time */
event_form event_form_breakpoint; /* mem:0x1000/8:w */
event_form event_form_tracepoint; /* sched:sched_wak* */
event_form event_form_uprobe; /* uprobe:./server:handle */
event_form event_form_sdt; /* sdt_libc:setjmp */
event_form event_form_pmu; /* cpu/event=0x3c/ */
event_form event_form_sysfs_name; /* mem-loads */
event_form event_form_table_name; /* l2_rqsts.miss */
event_form event_form_libpfm_name; /* L2_RQSTS:MISS:c=2 */

/* For forms that take only the common terms. */
MUST_USE struct error *event_text_refuse_terms(const struct event_text *text);

/* Sets the type and config if the name is that of a hardware, software or cache event. */
bool generic_event_encode(const char *name, uint32_t *type, uint64_t *config);

/* Takes "r1a8" or "r0x1a8". */
bool raw_event_encode(const char *name, uint64_t *config);

/* Makes a hardware, cache or raw event count on one kind of core. */
void event_request_bind_to_core(struct event_request *request, const struct pmu *pmu);
