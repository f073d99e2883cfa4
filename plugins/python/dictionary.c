/*
 * The dictionary that describes a sample. The script gets ordinary dictionaries and lists that are
 * its own to keep or change.
 *
 * Most entries stay the same from one sample to the next, so each event has a form, in which only
 * the others are set. The script is lent the form itself: if it has neither kept nor changed any
 * part when the handler returns, it cannot tell the next loan from a new dictionary. If it has, that
 * form is its own, and from then on it gets copies of a new one.
 */
#include "places.h"

/* The numbers in `sample` that often stay the same. */
static const enum key slow_keys[] = { KEY_pid,	KEY_tid,    KEY_cpu,	     KEY_period,  KEY_phys_addr,
				      KEY_addr, KEY_weight, KEY_transaction, KEY_datasrc, KEY_cpumode };

struct form {
	PyObject *dictionary;
	PyObject *details, *counters, *branches, *named_branches; /* its parts, borrowed */
	PyObject *no_counter; /* the one item of `counters` */
	uint64_t dictionary_version, details_version; /* when it was lent */

	/* What it holds. */
	bool is_filled;
	uint64_t numbers[COUNT_OF(slow_keys)];
	const char *comm;
	struct script_place place;
};

void form_destroy(struct form *form)
{
	if (!form)
		return;
	Py_XDECREF(form->dictionary);
	Py_XDECREF(form->no_counter);
	free(form);
}

/* Sets dso, dso_bid and so on; or the same with "addr_" before, whose keys follow in the same order. */
static bool set_mapping(struct interpreter *python, PyObject *dictionary, enum key first,
			const struct script_place *place)
{
	PyObject *const *keys = &python->keys[first];

	return !place->binary ||
	       (dictionary_give(dictionary, keys[0], lasting_text_object(python, place->binary)) &&
		dictionary_give(dictionary, keys[1], lasting_text_object(python, place->build_id)) &&
		dictionary_give(dictionary, keys[2], PyLong_FromUnsignedLongLong(place->map_start)) &&
		dictionary_give(dictionary, keys[3], PyLong_FromUnsignedLongLong(place->map_end)));
}

/* The same, and then symbol and symoff. */
static bool set_place(struct interpreter *python, PyObject *dictionary, enum key first,
		      const struct script_place *place)
{
	PyObject *const *keys = &python->keys[first + KEY_symbol - KEY_dso];

	return set_mapping(python, dictionary, first, place) &&
	       (!place->symbol ||
		(dictionary_give(dictionary, keys[0], lasting_text_object(python, place->symbol)) &&
		 dictionary_give(dictionary, keys[1], PyLong_FromUnsignedLongLong(place->symbol_offset))));
}

/* Gives keys their place in the order, which scripts show when they print a dictionary. */
static bool reserve_keys(struct interpreter *python, PyObject *dictionary, enum key first, enum key last)
{
	for (enum key key = first; key <= last; key++)
		if (PyDict_SetItem(dictionary, python->keys[key], Py_None))
			return false;
	return true;
}

static PyObject *counter_object(struct interpreter *python, const struct event *event,
				struct counter_value counter)
{
	unsigned long long id = counter.id, value = counter.value, lost = counter.lost;

	if (event->attribute.read_format & READ_FORMAT_LOST)
		return Py_BuildValue("(KKK)", id, value, lost);
	return Py_BuildValue("(KKO)", id, value, python->not_recorded);
}

static PyObject *list_of(PyObject *item)
{
	PyObject *list = PyList_New(1);

	if (list) {
		Py_INCREF(item);
		list_give(list, 0, item);
	}
	return list;
}

static bool fill_details(struct interpreter *python, struct form *form, const struct event *event)
{
	uint64_t format = event->attribute.read_format;
	PyObject *details = form->details;

	return reserve_keys(python, details, KEY_pid, KEY_addr) &&
	       (!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) || SET_NUMBER(details, time_enabled, 0)) &&
	       (!(format & PERF_FORMAT_TOTAL_TIME_RUNNING) || SET_NUMBER(details, time_running, 0)) &&
	       reserve_keys(python, details, KEY_values, KEY_cpumode) &&
	       (form->no_counter = counter_object(python, event, (struct counter_value){ 0 })) &&
	       SET(details, values, form->counters = list_of(form->no_counter));
}

static struct form *form_create(struct interpreter *python, const struct binding *binding,
				const struct script_sample *sample)
{
	struct form *form = NEW(struct form);
	PyObject *dictionary = form->dictionary = PyDict_New();

	if (dictionary && SET_SHARED(dictionary, ev_name, binding->event_name) &&
	    SET_SHARED(dictionary, attr, binding->attribute) &&
	    SET(dictionary, sample, form->details = PyDict_New()) &&
	    fill_details(python, form, sample->event->event) &&
	    SET(dictionary, raw_buf, PyBytes_FromString("")) && SET_SHARED(dictionary, comm, Py_None) &&
	    set_place(python, dictionary, KEY_dso, sample->location) &&
	    SET_SHARED(dictionary, callchain, Py_None) &&
	    SET(dictionary, brstack, form->branches = PyList_New(0)) &&
	    SET(dictionary, brstacksym, form->named_branches = PyList_New(0)) &&
	    SET_TEXT(dictionary, iregs, "") && SET_TEXT(dictionary, uregs, ""))
		return form;
	form_destroy(form);
	return NULL;
}

static bool update_details(struct interpreter *python, struct form *form, const struct script_sample *given)
{
	const struct sample *sample = given->sample;
	const uint64_t numbers[COUNT_OF(slow_keys)] = {
		(uint64_t)sample->pid,	  (uint64_t)sample->tid, sample->cpu,	 sample->period,
		sample->physical_address, sample->address,	 sample->weight, sample->transaction,
		given->data_source,	  sample->cpu_mode
	};

	for (size_t i = 0; i < COUNT_OF(slow_keys); i++) {
		if (LIKELY(numbers[i] == form->numbers[i] && form->is_filled))
			continue;
		struct script_value value = { slow_keys[i] <= KEY_tid ? SCRIPT_SIGNED : SCRIPT_UNSIGNED,
					      numbers[i] };

		form->numbers[i] = numbers[i];
		if (!dictionary_give(form->details, python->keys[slow_keys[i]], value_object(&value)))
			return false;
		if (slow_keys[i] == KEY_datasrc &&
		    !SET(form->details, datasrc_decode, text_object(given->data_source_text)))
			return false;
	}
	return SET(form->details, ip, address_object(given->location)) &&
	       SET_NUMBER(form->details, time, sample->time);
}

static bool update_place(struct interpreter *python, struct form *form, struct script_place *place)
{
	struct place_cache *cache = cache_of(place);
	const struct script_place *held = &form->place;
	PyObject *dictionary = form->dictionary;

	if (UNLIKELY(!cache->symbol_name) &&
	    !((cache->symbol_offset = PyLong_FromUnsignedLongLong(place->symbol_offset)) &&
	      (cache->symbol_name = lasting_text_object(python, place->symbol ?: "[unknown]"))))
		return false;
	if ((held->binary != place->binary || held->build_id != place->build_id ||
	     held->map_start != place->map_start || held->map_end != place->map_end) &&
	    !set_mapping(python, dictionary, KEY_dso, place))
		return false;
	if (place->symbol &&
	    !((held->symbol == place->symbol || SET_SHARED(dictionary, symbol, cache->symbol_name)) &&
	      SET_SHARED(dictionary, symoff, cache->symbol_offset)))
		return false;
	form->place = *place;
	return !python->uses_sample_handler || SET_SHARED(dictionary, sym, cache->symbol_name);
}

static bool update_form(struct interpreter *python, struct form *form, const struct script_sample *sample)
{
	const struct event *event = sample->event->event;
	struct span raw = sample->sample->raw;
	PyObject *dictionary = form->dictionary;

	form->is_filled = update_details(python, form, sample) &&
			  update_place(python, form, sample->location) &&
			  (form->comm == sample->comm || SET_TEXT(dictionary, comm, sample->comm)) &&
			  (!event_has(event, PERF_SAMPLE_RAW) ||
			   SET(dictionary, raw_buf,
			       PyBytes_FromStringAndSize((const char *)raw.data, (Py_ssize_t)raw.size))) &&
			  (!event_has(event, PERF_SAMPLE_REGS_INTR) ||
			   SET(dictionary, iregs, text_object(sample->interrupt_registers))) &&
			  (!event_has(event, PERF_SAMPLE_REGS_USER) ||
			   SET(dictionary, uregs, text_object(sample->user_registers)));
	form->comm = sample->comm;
	return form->is_filled;
}

static PyObject *counters_object(struct interpreter *python, const struct form *form,
				 const struct script_sample *sample)
{
	if (!event_has(sample->event->event, PERF_SAMPLE_READ))
		return list_of(form->no_counter);
	AUTO_OBJECT *list = PyList_New((Py_ssize_t)sample->counter_count);

	for (size_t i = 0; list && i < sample->counter_count; i++)
		if (!list_give(list, i, counter_object(python, sample->event->event, sample->counters[i])))
			return NULL;
	return TAKE(list);
}

static bool set_running_times(struct interpreter *python, PyObject *details,
			      const struct counter_values *counters)
{
	return (!(counters->format & PERF_FORMAT_TOTAL_TIME_ENABLED) ||
		SET_NUMBER(details, time_enabled, counters->time_enabled)) &&
	       (!(counters->format & PERF_FORMAT_TOTAL_TIME_RUNNING) ||
		SET_NUMBER(details, time_running, counters->time_running));
}

static PyObject *copy_form(struct interpreter *python, const struct form *form,
			   const struct script_sample *sample)
{
	AUTO_OBJECT *dictionary = PyDict_Copy(form->dictionary);
	AUTO_OBJECT *details = dictionary ? PyDict_Copy(form->details) : NULL;
	bool is_made =
		details && SET_SHARED(dictionary, sample, details) &&
		set_branches(python, dictionary, sample) &&
		SET(details, values, counters_object(python, form, sample)) &&
		set_running_times(python, details, &sample->sample->counters) &&
		(!sample->data_place || (SET_SHARED(details, addr_correlates_sym, Py_True) &&
					 set_place(python, details, KEY_addr_dso, sample->data_place)));

	return is_made ? TAKE(dictionary) : NULL;
}

PyObject *sample_dictionary(struct interpreter *python, const struct script_sample *sample,
			    PyObject *callchain)
{
	const struct event *event = sample->event->event;
	struct binding *binding = &python->bindings[event->index];
	struct form **slot = &binding->forms[!!sample->location->binary << 1 | !!sample->location->symbol];
	struct form *form = *slot ?: (*slot = form_create(python, binding, sample));
	bool is_lent = SEES_CHANGES && !binding->needs_copies && !sample->data_place &&
		       !event_has(event, PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK);

	if (!form || !update_form(python, form, sample))
		return NULL;
	if (!is_lent) {
		AUTO_OBJECT *copy = copy_form(python, form, sample);

		return copy && SET_SHARED(copy, callchain, callchain) ? TAKE(copy) : NULL;
	}
	if (!SET_SHARED(form->dictionary, callchain, callchain))
		return NULL;
	form->dictionary_version = VERSION_OF(form->dictionary);
	form->details_version = VERSION_OF(form->details);
	binding->lent = slot;
	Py_INCREF(form->dictionary);
	return form->dictionary;
}

static bool is_unshared_list(PyObject *list, Py_ssize_t size)
{
	return Py_REFCNT(list) == 1 && PyList_GET_SIZE(list) == size;
}

/* Each part still exists if what holds it is unchanged, so the order matters. */
static bool is_untouched(const struct form *form)
{
	return Py_REFCNT(form->dictionary) == 1 && VERSION_OF(form->dictionary) == form->dictionary_version &&
	       Py_REFCNT(form->details) == 1 && VERSION_OF(form->details) == form->details_version &&
	       is_unshared_list(form->branches, 0) && is_unshared_list(form->named_branches, 0) &&
	       is_unshared_list(form->counters, 1) && PyList_GET_ITEM(form->counters, 0) == form->no_counter;
}

void sample_dictionary_take_back(struct interpreter *python, struct binding *binding)
{
	struct form **slot = TAKE(binding->lent);

	/* Letting go of the call chain frees its frames for the next. */
	if (!slot || (is_untouched(*slot) && SET_SHARED((*slot)->dictionary, callchain, Py_None)))
		return;
	binding->needs_copies = true;
	form_destroy(TAKE(*slot));
}
