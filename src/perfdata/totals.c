#include "perfdata/totals.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "perfdata/write/records.h"

/* The size that this type of record had in perf. From 7.2 on, perf warns of each that is shorter. */
enum { LEAST_ROW_BYTES = 80 };

static const uint8_t field_counts[] = {
	[TOTALS_START] = 2, [TOTALS_COUNTER] = 3,     [TOTALS_SPAN] = 4,
	[TOTALS_COUNT] = 4, [TOTALS_THREAD_TIME] = 5, [TOTALS_THREAD_COUNT] = 4,
	[TOTALS_USAGE] = 2, [TOTALS_PARTIAL] = 3,     [TOTALS_PEAK_MEMORY] = 2,
};

void totals_row_put(struct buffer *out, const struct totals_row *row)
{
	size_t start = record_begin(out, TOTALS_RECORD_TYPE, 0);

	put_u64(out, TOTALS_MAGIC);
	put_u64(out, TOTALS_VERSION);
	put_u64(out, row->kind);
	put_u64(out, row->time);
	buffer_add(out, row->fields, field_counts[row->kind] * sizeof(uint64_t));
	if (row->kind == TOTALS_COUNTER) {
		put_padded_text(out, row->name, 1);
		put_padded_text(out, row->unit, 1);
	}
	buffer_add_repeated(out, 0, LEAST_ROW_BYTES - MINIMUM(out->size - start, (size_t)LEAST_ROW_BYTES));
	record_end(out, start);
}

bool record_is_totals_row(const struct record *record)
{
	return record->type == TOTALS_RECORD_TYPE && record_body_size(record) >= sizeof(uint64_t) &&
	       load_u64(record->body) == TOTALS_MAGIC;
}

static struct error *decode_fields(struct cursor *cursor, struct totals_row *out)
{
	TRY(cursor_u64(cursor, &out->kind));
	TRY(cursor_u64(cursor, &out->time));
	for (size_t i = 0; out->kind < COUNT_OF(field_counts) && i < field_counts[out->kind]; i++)
		TRY(cursor_u64(cursor, &out->fields[i]));
	if (out->kind != TOTALS_COUNTER)
		return NULL;
	TRY(cursor_string(cursor, &out->name));
	return cursor_string(cursor, &out->unit);
}

struct error *totals_row_decode(const struct record *record, bool is_foreign_order, struct totals_row *out)
{
	/* Of this type of record, the reader swaps only the first word. */
	struct cursor cursor = cursor_over(record->body, record_body_size(record), is_foreign_order);
	uint64_t version = 0;

	*out = (struct totals_row){ 0 };

	struct error *error = cursor_skip(&cursor, sizeof(uint64_t)) ?: cursor_u64(&cursor, &version);
	if (version > TOTALS_VERSION)
		return error_create("its totals are of version %" PRIu64 ", and this brisk reads version %d; "
				    "use a newer brisk",
				    version, TOTALS_VERSION);
	return error_prefix(error ?: decode_fields(&cursor, out), "a row of totals is damaged");
}
