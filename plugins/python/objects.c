/* Strings and numbers as Python objects. */
#include "interpreter.h"

PyObject *text_object(const char *text)
{
	struct script_value value = text_value(text);

	return value_object(&value);
}

PyObject *lasting_text_object(struct interpreter *python, const char *text)
{
	PyObject *object = hash_table_get(&python->texts, (uintptr_t)text);

	if (!object && (object = text_object(text))) {
		/* A script's dictionaries then find it by identity, whichever binary it came from. */
		PyUnicode_InternInPlace(&object);
		hash_table_add(&python->texts, (uintptr_t)text, object);
	}
	Py_XINCREF(object);
	return object;
}

PyObject *value_object(const struct script_value *value)
{
	const char *bytes = (const char *)value->bytes.data;

	switch (value->kind) {
	case SCRIPT_SIGNED:
		return PyLong_FromLongLong((int64_t)value->number);
	case SCRIPT_UNSIGNED:
		return PyLong_FromUnsignedLongLong(value->number);
	case SCRIPT_BOOLEAN:
		return PyBool_FromLong((long)value->number);
	case SCRIPT_TEXT:
		return PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)value->bytes.size, "surrogateescape");
	default:
		return PyByteArray_FromStringAndSize(bytes, (Py_ssize_t)value->bytes.size);
	}
}

PyObject *own_module_attribute(const char *module, const char *name)
{
	AUTO_OBJECT *imported = PyImport_ImportModule(module);

	return imported ? PyObject_GetAttrString(imported, name) : NULL;
}

bool objects_init(struct interpreter *python)
{
#define KEY_TEXT(name) #name,
	static const char *const names[] = { FOR_EACH_KEY(KEY_TEXT) };

	for (size_t i = 0; i < KEY_COUNT; i++)
		if (!(python->keys[i] = PyUnicode_InternFromString(names[i])))
			return false;
	return (python->not_recorded = own_module_attribute("brisk_script", "NOT_RECORDED"));
}

void objects_deinit(struct interpreter *python)
{
	for (size_t i = 0; i < KEY_COUNT; i++)
		Py_XDECREF(python->keys[i]);
	HASH_TABLE_FOR_EACH (slot, &python->texts)
		Py_DECREF(slot->value);
	hash_table_deinit(&python->texts);
	Py_XDECREF(python->not_recorded);
}
