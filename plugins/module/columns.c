#include "columns.h"

#include "base/escape.h"
#include "base/text.h"

enum { MOST_BUFFERS = 3 };

void columns_define(struct columns *columns, const char *definitions)
{
	AUTO_STRING_LIST list = { 0 };

	string_list_split(&list, definitions, ",");
	VECTOR_FOR_EACH (each, &list)
		VECTOR_PUSH(&columns->list,
			    (struct table_column){ copy_string(*each + 1), (enum column_type)(*each)[0] });
}

void columns_deinit(struct columns *columns)
{
	VECTOR_FOR_EACH (column, &columns->list) {
		free(column->name);
		free(column->values);
		string_pool_deinit(&column->names);
		hash_table_deinit(&column->by_pointer);
	}
	VECTOR_DEINIT(&columns->list);
}

void columns_grow(struct columns *columns)
{
	columns->capacity = 2 * columns->capacity ?: columns->last_rows ?: 16;
	VECTOR_FOR_EACH (column, &columns->list)
		column->values =
			reallocate_to_fill(column->values, columns->capacity,
					   column_is_narrow(column) ? sizeof(uint32_t) : sizeof(uint64_t));
}

/* Arrow's strings must be UTF-8, and a recording's need not be. */
static uint32_t index_of(struct table_column *column, const char *text, size_t length)
{
	AUTO_BUFFER valid = { 0 };
	uint32_t code_point;

	for (size_t at = 0, size; at < length; at += size ?: 1) {
		size = utf8_decode(text + at, length - at, &code_point);
		buffer_add(&valid, size ? text + at : "\xef\xbf\xbd", size ?: 3);
	}
	return pooled_number(string_pool_add(&column->names, buffer_string(&valid), valid.size));
}

void columns_add_text(struct columns *columns, const char *text, size_t length)
{
	columns_add_number(columns, index_of(&columns->list.items[columns->next], text, length));
}

uint32_t column_look_up(struct table_column *column, const char *name)
{
	uintptr_t known = (uintptr_t)hash_table_get(&column->by_pointer, (uintptr_t)name);

	if (UNLIKELY(!known))
		hash_table_add(&column->by_pointer, (uintptr_t)name,
			       (void *)(known = index_of(column, name, strlen(name)) + 1));
	column->last_name = name;
	return column->last_index = (uint32_t)known - 1;
}

/* A consumer may move a child out, so each owns what it points to. */
static void release_schema(struct ArrowSchema *schema)
{
	for (int64_t i = -1; i < schema->n_children; i++) {
		struct ArrowSchema *part = i < 0 ? schema->dictionary : schema->children[i];

		if (part && part->release)
			part->release(part);
		free(part);
	}
	free(schema->children);
	free((void *)schema->name);
	schema->release = NULL;
}

static struct ArrowSchema *create_schema(const char *format, const char *name)
{
	struct ArrowSchema schema = { format, copy_string(name), .release = release_schema };

	return copy_bytes(&schema, sizeof(schema));
}

void columns_describe(const struct columns *columns, struct ArrowSchema *out)
{
	static const char *const formats[] = {
		[COLUMN_SIGNED] = "l", [COLUMN_UNSIGNED] = "L", [COLUMN_ID] = "i", [COLUMN_NAME] = "i"
	};

	*out = (struct ArrowSchema){ "+s", copy_string(""),
				     .children = NEW_ARRAY(struct ArrowSchema *, columns->list.count),
				     .release = release_schema };
	VECTOR_FOR_EACH (column, &columns->list) {
		struct ArrowSchema *child = out->children[out->n_children++] =
			create_schema(formats[column->type], column->name);

		child->dictionary = column->type == COLUMN_NAME ? create_schema("U", "") : NULL;
	}
}

static void release_array(struct ArrowArray *array)
{
	for (int64_t i = -1; i < array->n_children; i++) {
		struct ArrowArray *part = i < 0 ? array->dictionary : array->children[i];

		if (part && part->release)
			part->release(part);
		free(part);
	}
	for (int64_t i = 0; i < array->n_buffers; i++)
		free((void *)array->buffers[i]);
	free(array->buffers);
	free(array->children);
	array->release = NULL;
}

/* The first buffer would say which values are missing, and none is. */
static struct ArrowArray make_array(size_t length, int64_t buffer_count)
{
	return (struct ArrowArray){ (int64_t)length, .n_buffers = buffer_count,
				    .buffers = NEW_ARRAY(const void *, MOST_BUFFERS),
				    .release = release_array };
}

static struct ArrowArray *create_dictionary(const struct string_pool *names)
{
	struct ArrowArray array = make_array(names->strings.count, MOST_BUFFERS);
	int64_t *offsets = NEW_ARRAY(int64_t, names->strings.count + 1);
	struct buffer text = { 0 };

	for (size_t i = 0; i < names->strings.count; i++) {
		buffer_add(&text, names->strings.items[i], pooled_length(names->strings.items[i]));
		offsets[i + 1] = (int64_t)text.size;
	}
	array.buffers[1] = offsets;
	array.buffers[2] = buffer_string(&text);
	return copy_bytes(&array, sizeof(array));
}

void columns_take_batch(struct columns *columns, struct ArrowArray *out)
{
	*out = make_array(columns->rows, 1);
	out->children = NEW_ARRAY(struct ArrowArray *, columns->list.count);
	VECTOR_FOR_EACH (column, &columns->list) {
		struct ArrowArray child = make_array(columns->rows, 2);

		child.buffers[1] = TAKE(column->values) ?: allocate(1);
		child.dictionary = column->type == COLUMN_NAME ? create_dictionary(&column->names) : NULL;
		out->children[out->n_children++] = copy_bytes(&child, sizeof(child));
	}
	columns->last_rows = columns->rows;
	columns->rows = columns->capacity = 0;
}
