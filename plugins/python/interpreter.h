/*
 * The Python plug-in's state, and what its files share. A function that returns an object returns a
 * new reference, or NULL with an exception set.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/hash_table.h"
#include "scripting/plugin.h"

/* Dictionary keys that are set for each sample, so they are made once. */
// clang-format off
#define FOR_EACH_KEY(X) \
	X(ev_name) X(attr) X(sample) X(raw_buf) X(comm) X(callchain) X(brstack) X(brstacksym) X(iregs) \
	X(uregs) X(pid) X(tid) X(cpu) X(ip) X(time) X(period) X(phys_addr) X(addr) X(time_enabled) \
	X(time_running) X(values) X(weight) X(transaction) X(datasrc) X(datasrc_decode) X(cpumode) X(sym) \
	X(sym_off) X(sym_srcline) X(start) X(end) X(binding) X(name) X(dso) X(dso_bid) X(dso_map_start) \
	X(dso_map_end) X(symbol) X(symoff) X(addr_correlates_sym) X(addr_dso) X(addr_dso_bid) \
	X(addr_dso_map_start) X(addr_dso_map_end) X(addr_symbol) X(addr_symoff) X(from) X(to) X(mispred) \
	X(predicted) X(in_tx) X(abort) X(cycles) X(from_dsoname) X(to_dsoname) X(pred) X(common_cpu) \
	X(common_s) X(common_ns) X(common_pid) X(common_comm) X(common_callchain)
// clang-format on

enum key {
#define KEY_NUMBER(name) KEY_##name,
	FOR_EACH_KEY(KEY_NUMBER) KEY_COUNT
};

/* How one event's samples reach the script. */
struct binding {
	PyObject *handler; /* or NULL */
	enum { CALL_WITH_DICTIONARY, CALL_WITH_FIELDS, CALL_UNHANDLED } style;
	bool takes_dictionary, takes_callchain;
	PyObject *handler_name; /* "sched__sched_switch" */
	PyObject *global_name, *global; /* where the handler was found, and what that name held then */
	PyObject *field_names; /* a tuple */

	PyObject *event_name, *attribute;
	struct form *forms[4]; /* by which of dso and symbol it has; see dictionary.c */
	struct form **lent; /* during a call */
	bool needs_copies;
};

struct interpreter {
	const struct script_setup *setup;
	PyThreadState *paused; /* set while we do not hold the global lock */
	PyObject *globals;
	PyObject *context; /* the handlers' second argument */
	PyObject *keys[KEY_COUNT];
	PyObject *not_recorded;
	struct hash_table texts; /* from the address of a lasting name to its string */
	struct binding *bindings; /* by event */
	bool uses_sample_handler;
	VECTOR(PyObject *) arguments;

	PyObject *column_type, *batch_type;
	PyObject *name_lists[NAME_LISTS], *stacks;
	size_t names_given[NAME_LISTS], stacks_given;
};

static inline void release_variable(PyObject **object)
{
	Py_XDECREF(*object);
}
#define AUTO_OBJECT CLEANUP(release_variable) PyObject

/* Takes over `value`, which may be NULL after a failure. */
static inline bool dictionary_give(PyObject *dictionary, PyObject *key, PyObject *value)
{
	bool is_set = value && !PyDict_SetItem(dictionary, key, value);

	Py_XDECREF(value);
	return is_set;
}

/* The same for a new list's place, and the next for a new tuple's. */
static inline bool list_give(PyObject *list, size_t index, PyObject *value)
{
	PyList_SET_ITEM(list, (Py_ssize_t)index, value);
	return value;
}

static inline bool tuple_give(PyObject *tuple, size_t index, PyObject *value)
{
	PyTuple_SET_ITEM(tuple, (Py_ssize_t)index, value);
	return value;
}

/* objects.c */
bool objects_init(struct interpreter *python);
void objects_deinit(struct interpreter *python);
/* Bytes that are not UTF-8 survive, as surrogates. */
PyObject *text_object(const char *text);
/* The same, made once for a name that lives as long as the run. */
PyObject *lasting_text_object(struct interpreter *python, const char *text);
PyObject *value_object(const struct script_value *value);
/* A module of ours, from the folder of Core.py. */
PyObject *own_module_attribute(const char *module, const char *name);

/* places.c */
PyObject *callchain_object(struct interpreter *python, const struct script_sample *sample);
void place_cache_destroy(struct script_place *place);

/* dictionary.c */
PyObject *sample_dictionary(struct interpreter *python, const struct script_sample *sample,
			    PyObject *callchain);
/* After the handler has returned, and the dictionary was released. */
void sample_dictionary_take_back(struct interpreter *python, struct binding *binding);
void form_destroy(struct form *form);

/* handlers.c */
/* The script's function of that name as a borrowed reference, or NULL without an exception. */
PyObject *handler_find(const struct interpreter *python, const char *name);
bool handlers_list(struct interpreter *python, struct string_list *out);
bool handlers_bind(struct interpreter *python, const struct script_event *event);
bool handlers_call(struct interpreter *python, const struct script_sample *sample);
void handlers_deinit(struct interpreter *python);

/* context.c: puts the module perf_trace_context among the imported ones. */
bool context_module_install(struct interpreter *python);

/* batch.c */
bool batch_deliver(struct interpreter *python, struct script_batch *batch);
void batch_deinit(struct interpreter *python);
