#include "output/report/record_details.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "output/record_text.h"

typedef struct error *detail_printer(struct cursor *body, struct buffer *out);

static struct error *read_words(struct cursor *body, uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRY(cursor_u64(body, &words[i]));
	return NULL;
}

static struct error *print_id_index(struct cursor *body, struct buffer *out)
{
	uint64_t count, row[4];

	TRY(cursor_u64(body, &count));
	buffer_printf(out, " nr: %" PRIu64, count);
	for (; count; count--) {
		TRY(read_words(body, row, COUNT_OF(row)));
		buffer_printf(out,
			      "\n ... id: %" PRIu64 "  idx: %" PRIu64 "  cpu: %" PRId64 "  tid: %" PRId64,
			      row[0], row[1], (int64_t)row[2], (int64_t)row[3]);
	}
	return NULL;
}

static struct error *print_event_update(struct cursor *body, struct buffer *out)
{
	uint64_t kind, id, bits;
	const char *text;
	double scale;

	TRY(cursor_u64(body, &kind));
	TRY(cursor_u64(body, &id));
	buffer_printf(out, "\n... id:    %" PRIu64, id);
	if (kind == EVENT_UPDATE_UNIT || kind == EVENT_UPDATE_NAME) {
		TRY(cursor_string(body, &text));
		buffer_printf(out, "\n... %s:  %s", kind == EVENT_UPDATE_UNIT ? "unit" : "name", text);
	} else if (kind == EVENT_UPDATE_SCALE) {
		TRY(cursor_u64(body, &bits));
		memcpy(&scale, &bits, sizeof(scale));
		buffer_printf(out, "\n... scale: %f", scale);
	}
	return NULL;
}

static struct error *print_thread_map(struct cursor *body, struct buffer *out)
{
	uint64_t count, row[3]; /* a tid and a name of 16 bytes */

	TRY(cursor_u64(body, &count));
	buffer_printf(out, " nr: %" PRIu64 " thread%s:", count, count > 1 ? "s" : "");
	for (uint64_t i = 0; i < count; i++) {
		TRY(read_words(body, row, COUNT_OF(row)));
		buffer_printf(out, "%s %d", i ? "," : "", (int32_t)row[0]);
	}
	return NULL;
}

static struct error *print_lost(struct cursor *body, struct buffer *out)
{
	uint64_t words[2];

	TRY(read_words(body, words, COUNT_OF(words)));
	buffer_printf(out, ": id:%" PRIu64 ": lost:%" PRIu64, words[0], words[1]);
	return NULL;
}

static struct error *print_lost_samples(struct cursor *body, struct buffer *out)
{
	uint64_t count;

	TRY(cursor_u64(body, &count));
	buffer_printf(out, ": lost samples :%" PRIu64, count);
	return NULL;
}

static struct error *print_read(struct cursor *body, struct buffer *out)
{
	uint32_t pid, tid;

	TRY(cursor_u32(body, &pid));
	TRY(cursor_u32(body, &tid));
	buffer_printf(out, ": %d %d", (int32_t)pid, (int32_t)tid);
	return NULL;
}

static detail_printer *const printers[RECORD_TYPE_LIMIT] = {
	[PERF_RECORD_LOST] = print_lost,
	[PERF_RECORD_READ] = print_read,
	[PERF_RECORD_LOST_SAMPLES] = print_lost_samples,
	[RECORD_ID_INDEX] = print_id_index,
	[RECORD_THREAD_MAP] = print_thread_map,
	[RECORD_EVENT_UPDATE] = print_event_update,
};

void record_details_print(const struct record *record, struct buffer *out)
{
	struct cursor body = cursor_over(record->body, record_body_size(record), false);

	if (record->type >= RECORD_TYPE_LIMIT || !printers[record->type]) {
		record_text_print(record, out);
		return;
	}
	buffer_printf(out, "PERF_RECORD_%s", record_type_name(record->type));
	if (error_discard(printers[record->type](&body, out)))
		buffer_add_string(out, " [damaged]");
	buffer_add_char(out, '\n');
}
