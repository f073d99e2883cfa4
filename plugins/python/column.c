#include "column.h"

#include "base/hash_table.h"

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

static bool is_signed(const struct column *column)
{
	return column->format[0] >= 'a';
}

static inline uint64_t value_at(const struct column *column, Py_ssize_t row)
{
	const char *place = column->data + row * column->strides[0];

	switch (column->strides[1]) {
	case 8:
		return load_u64(place);
	case 4:
		return is_signed(column) ? (uint64_t)(int32_t)load_u32(place) : load_u32(place);
	case 2:
		return is_signed(column) ? (uint64_t)(int16_t)load_u16(place) : load_u16(place);
	default:
		return is_signed(column) ? (uint64_t)(int8_t)*place : (uint8_t)*place;
	}
}

/* The halves of the values are summed apart, so that no batch can overflow them. */
struct group {
	uint64_t key;
	int64_t high, low;
};

struct groups {
	struct group *items;
	size_t count;
};

/* `out` has room for a group for each row. */
static void group_rows(const struct column *values, const struct column *keys, struct groups *out)
{
	struct hash_table by_key = { 0 };

	for (Py_ssize_t row = 0; row < values->shape[0]; row++) {
		uint64_t key = value_at(keys, row), value = value_at(values, row);
		struct group *group = hash_table_get(&by_key, key);

		if (UNLIKELY(!group)) {
			group = &out->items[out->count++];
			*group = (struct group){ key };
			hash_table_add(&by_key, key, group);
		}
		group->high += is_signed(values) ? (int64_t)value >> 32 : (int64_t)(value >> 32);
		group->low += (uint32_t)value;
	}
	hash_table_deinit(&by_key);
}

static PyObject *sum_object(const struct group *group)
{
	if (!group->high)
		return PyLong_FromLongLong(group->low);
	AUTO_OBJECT *high = PyLong_FromLongLong(group->high);
	AUTO_OBJECT *low = high ? PyLong_FromLongLong(group->low) : NULL;
	AUTO_OBJECT *bits = low ? PyLong_FromLong(32) : NULL;
	AUTO_OBJECT *shifted = bits ? PyNumber_Lshift(high, bits) : NULL;

	return shifted ? PyNumber_Add(shifted, low) : NULL;
}

static PyObject *column_sum_by(PyObject *self, PyObject *other)
{
	const struct column *values = (struct column *)self, *keys = (struct column *)other;

	if (Py_TYPE(other) != Py_TYPE(self))
		return PyErr_Format(PyExc_TypeError, "sum_by takes a column, such as batch.symbol");
	if (values->dimensions != 1 || keys->dimensions != 1 || values->shape[0] != keys->shape[0])
		return PyErr_Format(PyExc_ValueError,
				    "sum_by takes two columns of one table, neither of them arrays");
	AUTO_FREE struct group *room = reallocate(NULL, (size_t)values->shape[0], sizeof(*room));
	AUTO_OBJECT *sums = PyDict_New();
	struct groups groups = { room };

	group_rows(values, keys, &groups);
	for (const struct group *group = room; sums && group < room + groups.count; group++) {
		AUTO_OBJECT *key = is_signed(keys) ? PyLong_FromLongLong((int64_t)group->key) :
						     PyLong_FromUnsignedLongLong(group->key);
		AUTO_OBJECT *sum = key ? sum_object(group) : NULL;

		if (!sum || PyDict_SetItem(sums, key, sum))
			return NULL;
	}
	return TAKE(sums);
}

PyObject *column_base_type_create(void)
{
	static const PyMethodDef methods[] = {
		{ "sum_by", column_sum_by, METH_O,
		  "A dictionary from each value of another column to the sum of its rows." },
		{ 0 },
	};
	PyType_Slot slots[] = { { Py_tp_dealloc, column_destroy },
				{ Py_bf_getbuffer, column_get_buffer },
				{ Py_tp_methods, (void *)methods },
				{ 0 } };
	PyType_Spec specification = { "brisk_script.Memory", sizeof(struct column), 0,
				      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots };

	return PyType_FromSpec(&specification);
}

PyObject *column_create(PyObject *type, struct script_column *given, size_t rows)
{
	struct column *column = (struct column *)PyType_GenericAlloc((PyTypeObject *)type, 0);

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
