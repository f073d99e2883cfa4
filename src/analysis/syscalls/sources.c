#include "analysis/syscalls/sources.h"

#include "base/text.h"

static void find_own_fields(struct call_source *source)
{
	const struct trace_format *format = source->format;
	const struct trace_field *field = source->number + 1, *end = format->fields + format->field_count;

	for (int i = 0; i < SYSCALL_MOST_ARGUMENTS && field < end && !field->is_array; i++, field++) {
		AUTO_FREE char *copy_name = format_string("__%s_val", field->name);

		source->arguments[i] = field;
		source->strings[i] = trace_format_field(format, copy_name);
		source->has_strings |= !!source->strings[i];
	}
}

static enum call_source_kind classify_call(struct call_source *source)
{
	const struct trace_format *format = source->format;
	bool is_entry = text_starts_with(format->name, "sys_enter");

	source->number = text_equal(format->system, "raw_syscalls") ? trace_format_field(format, "id") :
			 trace_format_field(format, "__syscall_nr") ?:
								      trace_format_field(format, "nr");
	if (!source->number)
		return CALL_SOURCE_OTHER;
	if (!is_entry) {
		source->value = trace_format_field(format, "ret");
		return CALL_SOURCE_RETURN;
	}
	if (text_equal(format->system, "raw_syscalls"))
		source->value = trace_format_field(format, "args");
	else
		find_own_fields(source);
	return CALL_SOURCE_ENTRY;
}

static enum call_source_kind classify(struct call_source *source, const struct perf_event_attr *attribute)
{
	const struct trace_format *format = source->format;

	if (attribute->type == PERF_TYPE_SOFTWARE && attribute->config == PERF_COUNT_SW_PAGE_FAULTS_MIN)
		return CALL_SOURCE_MINOR_FAULT;
	if (attribute->type == PERF_TYPE_SOFTWARE && attribute->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ)
		return CALL_SOURCE_MAJOR_FAULT;
	if (!format)
		return CALL_SOURCE_OTHER;
	if (text_equal(format->system, "raw_syscalls") || text_equal(format->system, "syscalls"))
		return classify_call(source);
	if (text_starts_with(format->name, "vfs_getname") &&
	    (source->value = trace_format_field(format, "pathname")))
		return CALL_SOURCE_PATH;
	if (!text_equal(format->name, "sched_stat_runtime"))
		return CALL_SOURCE_OTHER;
	source->number = trace_format_field(format, "pid");
	source->value = trace_format_field(format, "runtime");
	return CALL_SOURCE_RUNTIME;
}

/* The tracepoint for all calls makes those of single calls redundant, but for their strings. */
static void prefer_common_tracepoint(struct call_source *sources, size_t count, enum call_source_kind kind)
{
	const struct call_source *common = NULL;

	for (const struct call_source *source = sources; source < sources + count && !common; source++)
		if (source->kind == kind && text_equal(source->format->system, "raw_syscalls"))
			common = source;
	for (struct call_source *source = sources; common && source < sources + count; source++)
		if (source->kind == kind && source != common)
			source->kind = source->has_strings ? CALL_SOURCE_STRINGS : CALL_SOURCE_REDUNDANT;
}

void call_sources_init(struct call_sources *sources, const struct recording *recording,
		       const struct trace_catalog *catalog)
{
	*sources = (struct call_sources){ NEW_ARRAY(struct call_source, recording->events.count) };
	VECTOR_FOR_EACH (event, &recording->events) {
		struct call_source *source = &sources->by_event[(*event)->index];

		source->format = trace_catalog_format_of(catalog, *event);
		source->kind = classify(source, &(*event)->attribute);
		sources->has_calls |= source->kind == CALL_SOURCE_ENTRY || source->kind == CALL_SOURCE_RETURN;
		sources->has_faults |=
			source->kind == CALL_SOURCE_MINOR_FAULT || source->kind == CALL_SOURCE_MAJOR_FAULT;
		sources->has_tracepoints |= !!source->format;
		sources->has_stacks |= event_has(*event, PERF_SAMPLE_CALLCHAIN);
		sources->has_data_mappings |= (*event)->attribute.mmap_data;
	}
	prefer_common_tracepoint(sources->by_event, recording->events.count, CALL_SOURCE_ENTRY);
	prefer_common_tracepoint(sources->by_event, recording->events.count, CALL_SOURCE_RETURN);
}

void call_sources_deinit(struct call_sources *sources)
{
	free(TAKE(sources->by_event));
}
