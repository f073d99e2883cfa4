/* Call chains and branches: the lists of addresses in a sample. */
#include "places.h"

void place_cache_destroy(struct script_place *place)
{
	struct place_cache *cache = place->cached;

	Py_XDECREF(cache->address);
	Py_XDECREF(cache->frame);
	Py_XDECREF(cache->symbol);
	Py_XDECREF(cache->symbol_name);
	Py_XDECREF(cache->symbol_offset);
	free(cache);
}

PyObject *address_object(struct script_place *place)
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

bool set_branches(struct interpreter *python, PyObject *dictionary, const struct script_sample *sample)
{
	return SET(dictionary, brstack, branches_object(python, sample, branch_object)) &&
	       SET(dictionary, brstacksym, branches_object(python, sample, named_branch_object));
}
