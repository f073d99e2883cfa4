/* What is kept for each address, and the shorthand for filling dictionaries. */
#pragma once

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
	PyObject *symbol_name, *symbol_offset; /* as a sample's location */
	/* As an entry of a call chain. These two are lent to the script, if changes can be seen. */
	PyObject *frame, *symbol;
	uint64_t frame_version, symbol_version;
};

static inline struct place_cache *cache_of(struct script_place *place)
{
	if (UNLIKELY(!place->cached))
		place->cached = NEW(struct place_cache);
	return place->cached;
}

PyObject *address_object(struct script_place *place);

/* Sets brstack and brstacksym to new lists. */
bool set_branches(struct interpreter *python, PyObject *dictionary, const struct script_sample *sample);
