/* process_batch: columns that own the engine's memory, so that nothing is copied and a script may keep them. */
#include "interpreter.h"

struct column {
	PyObject_HEAD char *data;
	char format[2];
	int dimensions;
	Py_ssize_t shape[2], strides[2];
};

static void column_destroy(PyObject *object)
{
	PyTypeObject *type = Py_TYPE(object);

	free(((struct column *)object)->data);
	type->tp_free(object);
	Py_DECREF(type);
}

static int column_get_buffer(PyObject *object, Py_buffer *view, int flags)
{
	struct column *column = (struct column *)object;

	if (PyBuffer_FillInfo(view, object, column->data, column->shape[0] * column->strides[0], false,
			      flags))
		return -1;
	if (!(flags & PyBUF_ND))
		return 0;
	view->itemsize = column->strides[1];
	view->format = flags & PyBUF_FORMAT ? column->format : NULL;
	view->ndim = column->dimensions;
	view->shape = column->shape;
	view->strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? column->strides : NULL;
	return 0;
}

/* The memory is in C; brisk_script derives from it what makes it a sequence. */
static bool make_types(struct interpreter *python)
{
	PyType_Slot slots[] = { { Py_tp_dealloc, column_destroy },
				{ Py_bf_getbuffer, column_get_buffer },
				{ 0 } };
	PyType_Spec specification = { "brisk_script.Memory", sizeof(struct column), 0,
				      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots };
	AUTO_OBJECT *memory = PyType_FromSpec(&specification);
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

static PyObject *column_object(struct interpreter *python, struct script_column *given, size_t rows)
{
	struct column *column = (struct column *)PyType_GenericAlloc((PyTypeObject *)python->column_type, 0);

	if (!column)
		return NULL;
	/* A batch from a pipe may be far smaller than the room that was made for it. */
	column->data = reallocate(given->data.data, rows * given->width, given->item_size);
	given->data = (struct buffer){ 0 };
	column->format[0] = given->format;
	column->dimensions = given->width > 1 ? 2 : 1;
	column->shape[0] = (Py_ssize_t)rows;
	column->shape[1] = given->width;
	column->strides[0] = given->width * given->item_size;
	column->strides[1] = given->item_size;
	return (PyObject *)column;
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
		if (!columns ||
		    !set_by_name(python, columns, column->name, column_object(python, column, table->rows)))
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
