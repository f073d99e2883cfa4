/*
 * The dictionary that describes a sample. The script gets ordinary dictionaries and lists that are
 * its own to keep or change. They are cheap because they are copies of templates: copying a
 * dictionary is one memcpy, where building it hashes and probes for every key.
 */
#include "interpreter.h"

#define SET(dictionary, key, value) dictionary_give(dictionary, python->keys[KEY_##key], value)
#define SET_NUMBER(dictionary, key, value) SET(dictionary, key, PyLong_FromUnsignedLongLong(value))
#define SET_TEXT(dictionary, key, text) SET(dictionary, key, lasting_text_object(python, text))
#define SET_SHARED(dictionary, key, object) (!PyDict_SetItem(dictionary, python->keys[KEY_##key], object))

/* Up to Python 3.11 a dictionary has a number that every change moves on. */
#if PY_VERSION_HEX < 0x030c0000
#define SEES_CHANGES true
#define VERSION_OF(dictionary) ((dictionary) ? ((PyDictObject *)(dictionary))->ma_version_tag : 0)
#else
#define SEES_CHANGES false
#define VERSION_OF(dictionary) 0
#endif

struct place_cache {
	PyObject *address;

	/* As an entry of a call chain. These two are lent to the script, if changes can be seen. */
	PyObject *frame, *symbol;
	uint64_t frame_version, symbol_version;

	/* As a sample's location: the template, and the event and thread name that it holds. */
	PyObject *sample;
	const struct binding *binding;
	const char *comm;
};

static struct place_cache *cache_of(struct script_place *place)
{
	if (UNLIKELY(!place->cached))
		place->cached = NEW(struct place_cache);
	return place->cached;
}

void place_cache_destroy(struct script_place *place)
{
	struct place_cache *cache = place->cached;

	Py_XDECREF(cache->address);
	Py_XDECREF(cache->frame);
	Py_XDECREF(cache->symbol);
	Py_XDECREF(cache->sample);
	free(cache);
}

static PyObject *address_object(struct script_place *place)
{
	struct place_cache *cache = cache_of(place);

	if (!cache->address)
		cache->address = PyLong_FromUnsignedLongLong(place->address);
	Py_XINCREF(cache->address);
	return cache->address;
}

static bool make_frame(struct interpreter *python, struct script_place *place)
{
	struct place_cache *cache = place->cached;
	AUTO_OBJECT *frame = PyDict_New();
	AUTO_OBJECT *symbol = place->symbol ? PyDict_New() : NULL;

	if (!frame || !SET(frame, ip, address_object(place)))
		return false;
	if (place->symbol &&
	    !(symbol && SET_NUMBER(symbol, start, place->symbol_start) &&
	      SET_NUMBER(symbol, end, place->symbol_end) && SET_NUMBER(symbol, binding, place->binding) &&
	      SET_TEXT(symbol, name, place->symbol) && SET_SHARED(frame, sym, symbol) &&
	      SET_NUMBER(frame, sym_off, place->symbol_offset)))
		return false;
	if (place->source_line && !SET(frame, sym_srcline, text_object(place->source_line)))
		return false;
	if (place->binary && !SET_TEXT(frame, dso, place->binary))
		return false;
	cache->frame_version = VERSION_OF(frame);
	cache->symbol_version = VERSION_OF(symbol);
	Py_XSETREF(cache->frame, TAKE(frame));
	Py_XSETREF(cache->symbol, TAKE(symbol));
	return true;
}

static PyObject *frame_object(struct interpreter *python, struct script_place *place)
{
	struct place_cache *cache = cache_of(place);
	bool is_intact = cache->frame && VERSION_OF(cache->frame) == cache->frame_version &&
			 VERSION_OF(cache->symbol) == cache->symbol_version;

	if (!is_intact && !make_frame(python, place))
		return NULL;
	/* If the script neither changed nor kept it, it cannot tell it from a new one. */
	if (SEES_CHANGES && Py_REFCNT(cache->frame) == 1 &&
	    (!cache->symbol || Py_REFCNT(cache->symbol) == 2)) {
		Py_INCREF(cache->frame);
		return cache->frame;
	}
	AUTO_OBJECT *copy = PyDict_Copy(cache->frame);

	return copy && (!cache->symbol || SET(copy, sym, PyDict_Copy(cache->symbol))) ? TAKE(copy) : NULL;
}

PyObject *callchain_object(struct interpreter *python, const struct script_sample *sample)
{
	AUTO_OBJECT *list = PyList_New((Py_ssize_t)sample->stack_count);

	for (size_t i = 0; list && i < sample->stack_count; i++)
		if (!list_give(list, i, frame_object(python, sample->stack[i])))
			return NULL;
	return TAKE(list);
}

/* Sets dso, dso_bid and so on; or the same with "addr_" before, whose keys follow in the same order. */
static bool set_place(struct interpreter *python, PyObject *dictionary, enum key first,
		      const struct script_place *place)
{
	PyObject *const *keys = &python->keys[first];

	if (place->binary &&
	    !(dictionary_give(dictionary, keys[0], lasting_text_object(python, place->binary)) &&
	      dictionary_give(dictionary, keys[1], lasting_text_object(python, place->build_id)) &&
	      dictionary_give(dictionary, keys[2], PyLong_FromUnsignedLongLong(place->map_start)) &&
	      dictionary_give(dictionary, keys[3], PyLong_FromUnsignedLongLong(place->map_end))))
		return false;
	return !place->symbol ||
	       (dictionary_give(dictionary, keys[4], lasting_text_object(python, place->symbol)) &&
		dictionary_give(dictionary, keys[5], PyLong_FromUnsignedLongLong(place->symbol_offset)));
}

/* Gives keys their place in the order, which scripts show when they print a dictionary. */
static bool reserve_keys(struct interpreter *python, PyObject *dictionary, enum key first, enum key last)
{
	for (enum key key = first; key <= last; key++)
		if (PyDict_SetItem(dictionary, python->keys[key], Py_None))
			return false;
	return true;
}

static PyObject *make_sample_template(struct interpreter *python, const struct script_place *place)
{
	AUTO_OBJECT *template = PyDict_New();
	bool is_made =
		template && reserve_keys(python, template, KEY_ev_name, KEY_comm) &&
		SET(template, raw_buf, PyBytes_FromString("")) &&
		set_place(python, template, KEY_dso, place) &&
		reserve_keys(python, template, KEY_callchain, KEY_brstacksym) &&
		SET_TEXT(template, iregs, "") && SET_TEXT(template, uregs, "") &&
		(!python->uses_sample_handler || SET_TEXT(template, sym, place->symbol ?: "[unknown]"));

	return is_made ? TAKE(template) : NULL;
}

static PyObject *copy_sample_template(struct interpreter *python, const struct binding *binding,
				      const struct script_sample *sample)
{
	struct place_cache *cache = cache_of(sample->location);

	if (!cache->sample && !(cache->sample = make_sample_template(python, sample->location)))
		return NULL;
	if (cache->binding != binding && !(SET_SHARED(cache->sample, ev_name, binding->event_name) &&
					   SET_SHARED(cache->sample, attr, binding->attribute)))
		return NULL;
	if (cache->comm != sample->comm && !SET_TEXT(cache->sample, comm, sample->comm))
		return NULL;
	cache->binding = binding;
	cache->comm = sample->comm;
	return PyDict_Copy(cache->sample);
}

static PyObject *counter_object(struct interpreter *python, const struct event *event,
				struct counter_value counter)
{
	unsigned long long id = counter.id, value = counter.value, lost = counter.lost;

	if (event->attribute.read_format & READ_FORMAT_LOST)
		return Py_BuildValue("(KKK)", id, value, lost);
	return Py_BuildValue("(KKO)", id, value, python->not_recorded);
}

static PyObject *counters_object(struct interpreter *python, const struct binding *binding,
				 const struct script_sample *sample)
{
	AUTO_OBJECT *list = PyList_New((Py_ssize_t)sample->counter_count);

	if (list && binding->no_counter) {
		Py_INCREF(binding->no_counter);
		list_give(list, 0, binding->no_counter);
		return TAKE(list);
	}
	for (size_t i = 0; list && i < sample->counter_count; i++)
		if (!list_give(list, i, counter_object(python, sample->event->event, sample->counters[i])))
			return NULL;
	return TAKE(list);
}

static bool make_details_template(struct interpreter *python, struct binding *binding,
				  const struct event *event)
{
	uint64_t format = event->attribute.read_format;
	PyObject *template = binding->details = PyDict_New();

	if (!event_has(event, PERF_SAMPLE_READ) &&
	    !(binding->no_counter = counter_object(python, event, (struct counter_value){ 0 })))
		return false;
	return template && reserve_keys(python, template, KEY_pid, KEY_addr) &&
	       (!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) || SET_NUMBER(template, time_enabled, 0)) &&
	       (!(format & PERF_FORMAT_TOTAL_TIME_RUNNING) || SET_NUMBER(template, time_running, 0)) &&
	       reserve_keys(python, template, KEY_values, KEY_cpumode);
}

static bool update_details_template(struct interpreter *python, struct binding *binding,
				    const struct script_sample *given)
{
	static const enum key keys[SLOW_NUMBERS] = { KEY_pid,	      KEY_tid,	     KEY_cpu,
						     KEY_period,      KEY_phys_addr, KEY_weight,
						     KEY_transaction, KEY_datasrc,   KEY_cpumode };
	const struct sample *sample = given->sample;
	const uint64_t numbers[SLOW_NUMBERS] = {
		(uint64_t)sample->pid, (uint64_t)sample->tid,	 sample->cpu,
		sample->period,	       sample->physical_address, sample->weight,
		sample->transaction,   given->data_source,	 sample->cpu_mode
	};
	bool is_first = !binding->details;

	if (is_first && !(make_details_template(python, binding, given->event->event) &&
			  SET_NUMBER(binding->details, addr, 0)))
		return false;
	for (size_t i = 0; i < SLOW_NUMBERS; i++) {
		if (LIKELY(numbers[i] == binding->numbers[i] && !is_first))
			continue;
		struct script_value value = { keys[i] <= KEY_tid ? SCRIPT_SIGNED : SCRIPT_UNSIGNED,
					      numbers[i] };

		binding->numbers[i] = numbers[i];
		if (!dictionary_give(binding->details, python->keys[keys[i]], value_object(&value)))
			return false;
		if (keys[i] == KEY_datasrc &&
		    !SET(binding->details, datasrc_decode, text_object(given->data_source_text)))
			return false;
	}
	return true;
}

static bool set_running_times(struct interpreter *python, PyObject *details,
			      const struct counter_values *counters)
{
	return (!(counters->format & PERF_FORMAT_TOTAL_TIME_ENABLED) ||
		SET_NUMBER(details, time_enabled, counters->time_enabled)) &&
	       (!(counters->format & PERF_FORMAT_TOTAL_TIME_RUNNING) ||
		SET_NUMBER(details, time_running, counters->time_running));
}

static PyObject *details_object(struct interpreter *python, struct binding *binding,
				const struct script_sample *given)
{
	const struct sample *sample = given->sample;
	AUTO_OBJECT *details =
		update_details_template(python, binding, given) ? PyDict_Copy(binding->details) : NULL;
	bool is_made = details && SET(details, ip, address_object(given->location)) &&
		       SET_NUMBER(details, time, sample->time) &&
		       (!sample->address || SET_NUMBER(details, addr, sample->address)) &&
		       SET(details, values, counters_object(python, binding, given)) &&
		       set_running_times(python, details, &sample->counters) &&
		       (!given->data_place || (SET_SHARED(details, addr_correlates_sym, Py_True) &&
					       set_place(python, details, KEY_addr_dso, given->data_place)));

	return is_made ? TAKE(details) : NULL;
}

static PyObject *branch_object(struct interpreter *python, const struct script_branch *branch)
{
	uint64_t flags = branch->entry.flags;
	AUTO_OBJECT *entry = PyDict_New();
	bool is_made = entry && SET(entry, from, address_object(branch->from)) &&
		       SET(entry, to, address_object(branch->to)) &&
		       SET(entry, mispred, PyBool_FromLong(flags & BRANCH_MISPREDICTED)) &&
		       SET(entry, predicted, PyBool_FromLong(flags & BRANCH_PREDICTED)) &&
		       SET(entry, in_tx, PyBool_FromLong(flags & BRANCH_IN_TRANSACTION)) &&
		       SET(entry, abort, PyBool_FromLong(flags & BRANCH_ABORT)) &&
		       SET_NUMBER(entry, cycles, branch_cycles(&branch->entry)) &&
		       SET_TEXT(entry, from_dsoname, branch->from->binary ?: "[unknown]") &&
		       SET_TEXT(entry, to_dsoname, branch->to->binary ?: "[unknown]");

	return is_made ? TAKE(entry) : NULL;
}

static PyObject *symbol_and_offset(struct interpreter *python, const struct script_place *place)
{
	if (!place->symbol)
		return lasting_text_object(python, "[unknown]");
	AUTO_BUFFER text = { 0 };

	buffer_add_string(&text, place->symbol);
	buffer_add_string(&text, "+0x");
	buffer_add_hex(&text, place->symbol_offset, 0);
	return text_object(buffer_string(&text));
}

static PyObject *named_branch_object(struct interpreter *python, const struct script_branch *branch)
{
	uint64_t flags = branch->entry.flags;
	const char *prediction = flags & BRANCH_PREDICTED ? "P" : flags & BRANCH_MISPREDICTED ? "M" : "-";
	AUTO_OBJECT *entry = PyDict_New();
	bool is_made = entry && SET(entry, from, symbol_and_offset(python, branch->from)) &&
		       SET(entry, to, symbol_and_offset(python, branch->to)) &&
		       SET_TEXT(entry, pred, prediction) &&
		       SET_TEXT(entry, in_tx, flags & BRANCH_IN_TRANSACTION ? "X" : "-") &&
		       SET_TEXT(entry, abort, flags & BRANCH_ABORT ? "A" : "-");

	return is_made ? TAKE(entry) : NULL;
}

static PyObject *branches_object(struct interpreter *python, const struct script_sample *sample,
				 PyObject *(*make)(struct interpreter *, const struct script_branch *))
{
	AUTO_OBJECT *list = PyList_New(sample->sample->branch_count);

	for (size_t i = 0; list && i < sample->sample->branch_count; i++)
		if (!list_give(list, i, make(python, &sample->branches[i])))
			return NULL;
	return TAKE(list);
}

PyObject *sample_dictionary(struct interpreter *python, const struct script_sample *sample,
			    PyObject *callchain)
{
	struct binding *binding = &python->bindings[sample->event->event->index];
	struct span raw = sample->sample->raw;
	AUTO_OBJECT *frames = callchain;
	AUTO_OBJECT *dictionary = frames ? copy_sample_template(python, binding, sample) : NULL;
	bool is_made =
		dictionary && SET(dictionary, sample, details_object(python, binding, sample)) &&
		SET_SHARED(dictionary, callchain, frames) &&
		SET(dictionary, brstack, branches_object(python, sample, branch_object)) &&
		SET(dictionary, brstacksym, branches_object(python, sample, named_branch_object)) &&
		(!raw.size || SET(dictionary, raw_buf,
				  PyBytes_FromStringAndSize((const char *)raw.data, (Py_ssize_t)raw.size))) &&
		(!*sample->interrupt_registers ||
		 SET(dictionary, iregs, text_object(sample->interrupt_registers))) &&
		(!*sample->user_registers || SET(dictionary, uregs, text_object(sample->user_registers)));

	return is_made ? TAKE(dictionary) : NULL;
}
