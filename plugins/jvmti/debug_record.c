#include "debug_record.h"

#include <jvmticmlr.h>

#include "base/hash_table.h"
#include "base/vector.h"
#include "method.h"
#include "symbols/jit/dump_format.h"

struct builder {
	jvmtiEnv *jvmti;
	uintptr_t code;
	VECTOR(struct method) methods;
	struct hash_table numbers; /* by method id, its place in `methods` plus one */
	struct buffer entries, ranges, frames, previous_frames;
	uint32_t entry_count, range_count;
};

static void add_u32(struct buffer *out, uint32_t value)
{
	buffer_add(out, &value, sizeof(value));
}

static void add_text(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

static uint32_t number_of(struct builder *builder, jmethodID id)
{
	uintptr_t known = (uintptr_t)hash_table_get(&builder->numbers, (uintptr_t)id);
	struct method method;

	if (known)
		return (uint32_t)known - 1;
	method_init(&method, builder->jvmti, id);
	VECTOR_PUSH(&builder->methods, method);
	hash_table_add(&builder->numbers, (uintptr_t)id, (void *)builder->methods.count);
	return (uint32_t)builder->methods.count - 1;
}

/* A line entry names the innermost method's line, as DWARF's would. */
static void add_entry(struct builder *builder, uint32_t offset)
{
	const char *file = builder->methods.items[load_u32(builder->frames.data)].file;
	struct jit_debug_entry entry = { builder->code + offset, load_u32(builder->frames.data + 4) };

	buffer_add(&builder->entries, &entry, sizeof(entry));
	add_text(&builder->entries, *file ? file : "unknown");
	builder->entry_count++;
}

static void add_range(struct builder *builder, uint32_t offset, const PCStackInfo *stack)
{
	struct buffer *frames = &builder->frames, *previous = &builder->previous_frames;

	frames->size = 0;
	for (jint i = 0; i < stack->numstackframes; i++) {
		uint32_t number = number_of(builder, stack->methods[i]);

		add_u32(frames, number);
		add_u32(frames, method_line(&builder->methods.items[number], stack->bcis[i]));
	}
	if (frames->size == previous->size && memcmp(frames->data, previous->data, frames->size) == 0)
		return;
	add_entry(builder, offset);
	add_u32(&builder->ranges, offset);
	add_u32(&builder->ranges, (uint32_t)stack->numstackframes);
	buffer_add(&builder->ranges, frames->data, frames->size);
	builder->range_count++;
	previous->size = 0;
	buffer_add(previous, frames->data, frames->size);
}

static void add_ranges(struct builder *builder, const jvmtiCompiledMethodLoadInlineRecord *record,
		       size_t size)
{
	uintptr_t start = 0;

	/* HotSpot gives the address at which each stretch of instructions ends. */
	for (jint i = 0; i < record->numpcs; i++) {
		uintptr_t end = (uintptr_t)record->pcinfo[i].pc - builder->code;

		if (end <= start || end > size || record->pcinfo[i].numstackframes <= 0)
			continue;
		add_range(builder, (uint32_t)start, &record->pcinfo[i]);
		start = end;
	}
	if (!builder->range_count)
		return;
	add_u32(&builder->ranges, (uint32_t)start);
	add_u32(&builder->ranges, 0);
	builder->range_count++;
}

static void write_record(const struct builder *builder, struct buffer *out)
{
	struct jit_debug_record record = { { JIT_DEBUG_INFO }, builder->code, builder->entry_count };

	buffer_add(out, &record, sizeof(record));
	buffer_add(out, builder->entries.data, builder->entries.size);
	buffer_add_string(out, JIT_INLINES_MAGIC);
	add_u32(out, JIT_INLINES_VERSION);
	add_u32(out, (uint32_t)builder->methods.count);
	add_u32(out, builder->range_count);
	VECTOR_FOR_EACH (method, &builder->methods) {
		add_text(out, method->name);
		add_text(out, method->file);
	}
	buffer_add(out, builder->ranges.data, builder->ranges.size);
	store_u32(out->data + offsetof(struct jit_record_header, size), (uint32_t)out->size);
}

void debug_record_build(struct buffer *out, jvmtiEnv *jvmti, const void *code, size_t size,
			const void *compile_info)
{
	const jvmtiCompiledMethodLoadRecordHeader *header = compile_info;
	struct builder builder = { .jvmti = jvmti, .code = (uintptr_t)code };

	while (header && header->kind != JVMTI_CMLR_INLINE_INFO)
		header = header->next;
	if (header)
		add_ranges(&builder, (const jvmtiCompiledMethodLoadInlineRecord *)header, size);
	if (builder.range_count)
		write_record(&builder, out);
	VECTOR_FOR_EACH (method, &builder.methods)
		method_deinit(method, jvmti);
	VECTOR_DEINIT(&builder.methods);
	hash_table_deinit(&builder.numbers);
	buffer_deinit(&builder.entries);
	buffer_deinit(&builder.ranges);
	buffer_deinit(&builder.frames);
	buffer_deinit(&builder.previous_frames);
}
