/* process_batch: a batch's tables of columns, and the lists that turn ids into names. */
#include "column.h"

/* The memory is in C; brisk_script derives from it what makes it a sequence. */
static bool make_types(struct interpreter *python)
{
	AUTO_OBJECT *memory = column_base_type_create();
	AUTO_OBJECT *sequence = memory ? own_module_attribute("brisk_script", "ColumnMethods") : NULL;

	if (!sequence)
		return false;
	python->column_type =
		PyObject_CallFunction((PyObject *)&PyType_Type, "s(OO){s()ss}", "Column", memory, sequence,
				      "__slots__", "__module__", "brisk_script");
	for (size_t i = 0; i < NAME_LISTS; i++)
		if (!(python->name_lists[i] = PyList_New(0)))
			return false;
	return python->column_type && (python->stacks = PyList_New(0)) &&
	       (python->batch_type = own_module_attribute("brisk_script", "Batch"));
}

static bool set_by_name(struct interpreter *python, PyObject *dictionary, const char *name, PyObject *value)
{
	AUTO_OBJECT *given = value;
	AUTO_OBJECT *key = given ? lasting_text_object(python, name) : NULL;

	return key && !PyDict_SetItem(dictionary, key, given);
}

static PyObject *table_object(struct interpreter *python, struct script_table *table)
{
	AUTO_OBJECT *columns = PyDict_New();

	VECTOR_FOR_EACH (column, &table->columns)
		if (!columns || !set_by_name(python, columns, column->name,
					     column_create(python->column_type, column, table->rows)))
			return NULL;
	return TAKE(columns);
}

static bool append(PyObject *list, PyObject *item)
{
	AUTO_OBJECT *given = item;

	return given && !PyList_Append(list, given);
}

static PyObject *stack_object(const uint32_t *stack)
{
	AUTO_OBJECT *symbols = PyTuple_New(stack[0]);

	for (size_t i = 0; symbols && i < stack[0]; i++)
		if (!tuple_give(symbols, i, PyLong_FromUnsignedLong(stack[1 + i])))
			return NULL;
	return TAKE(symbols);
}

static bool extend_lists(struct interpreter *python, const struct script_batch *batch)
{
	for (size_t list = 0; list < NAME_LISTS; list++)
		for (size_t *next = &python->names_given[list]; *next < batch->names[list].count; ++*next)
			if (!append(python->name_lists[list], text_object(batch->names[list].items[*next])))
				return false;
	for (size_t *next = &python->stacks_given; *next < batch->stack_count; ++*next)
		if (!append(python->stacks, stack_object(batch->stacks[*next])))
			return false;
	return true;
}

bool batch_deliver(struct interpreter *python, struct script_batch *batch)
{
	PyObject *const *lists = python->name_lists;
	PyObject *handler = handler_find(python, "process_batch");

	if (!handler)
		return true;
	if (!(python->batch_type || make_types(python)) || !extend_lists(python, batch))
		return false;
	AUTO_OBJECT *fields = PyDict_New();

	for (struct script_table *table = batch->fields;
	     fields && table < batch->fields + batch->field_table_count; table++)
		if (table->rows && !set_by_name(python, fields, table->name, table_object(python, table)))
			return false;
	AUTO_OBJECT *columns = fields ? table_object(python, batch->samples) : NULL;
	AUTO_OBJECT *object =
		columns ? PyObject_CallFunctionObjArgs(python->batch_type, columns, fields,
						       lists[NAMES_OF_EVENTS], lists[NAMES_OF_COMMS],
						       lists[NAMES_OF_BINARIES], lists[NAMES_OF_SYMBOLS],
						       lists[NAMES_OF_STRINGS], python->stacks, NULL) :
			  NULL;
	AUTO_OBJECT *result = object ? PyObject_CallFunctionObjArgs(handler, object, NULL) : NULL;

	return result;
}

void batch_deinit(struct interpreter *python)
{
	for (size_t i = 0; i < NAME_LISTS; i++)
		Py_XDECREF(python->name_lists[i]);
	Py_XDECREF(python->stacks);
	Py_XDECREF(python->column_type);
	Py_XDECREF(python->batch_type);
}
