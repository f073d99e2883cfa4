/* The further columns of a row's key, which sort keys ask for. */
#include "profile/collector_worker.h"
#include "replay/kernel_names.h"
#include "tracefmt/print.h"

enum { CACHE_LINE_SIZE = 64 };

static const char *trace_text_of(struct collector_worker *worker, struct item *item)
{
	const struct trace_catalog *catalog = worker->options.catalog;
	const struct trace_format *format = catalog ? trace_catalog_format_of(catalog, item->event) : NULL;
	struct trace_printer printer = { catalog, item_find_kernel_symbol, item };
	struct buffer *text = &worker->text;

	if (!format) {
		buffer_add_string(text, "N/A");
	} else if (!worker->options.shows_raw_trace) {
		trace_print(&printer, format, item->sample.raw, text);
	} else {
		for (size_t i = format->common_field_count; i < format->field_count; i++) {
			buffer_add_char(text, ' ');
			buffer_add_string(text, format->fields[i].name);
			buffer_add_char(text, '=');
			trace_print_raw_field(&format->fields[i], item->sample.raw, text);
		}
	}
	const char *kept = ledger_text(&worker->writer, buffer_string(text), text->size);

	text->size = 0;
	return kept;
}

const union detail_value *collect_details(struct collector_worker *worker, struct item *item,
					  const struct branch_entry *branch)
{
	const struct sample *sample = &item->sample;
	unsigned details = worker->options.details;
	uint64_t time = sample->time == NO_TIME ? 0 : sample->time;
	union detail_value values[DETAIL_LIMIT] = {
		[DETAIL_CPU] = { sample->cpu },
		[DETAIL_PARALLELISM] = { item->parallelism },
		[DETAIL_IP] = { branch ? branch->to : sample->ip },
		[DETAIL_WEIGHT] = { sample->weight },
		[DETAIL_INSTRUCTION_LATENCY] = { sample->instruction_latency },
		[DETAIL_PIPELINE_CYCLES] = { sample->pipeline_cycles },
		[DETAIL_TRANSACTION] = { sample->transaction },
		[DETAIL_CGROUP] = { sample->cgroup },
		[DETAIL_CGROUP_NAMESPACE] = { item->thread->cgroup_namespace },
		[DETAIL_CODE_PAGE_SIZE] = { sample->code_page_size },
		[DETAIL_DATA_SOURCE] = { sample->data_source },
		[DETAIL_CACHE_LINE] = { sample->address / CACHE_LINE_SIZE * CACHE_LINE_SIZE },
		[DETAIL_PHYSICAL_ADDRESS] = { sample->physical_address },
		[DETAIL_DATA_PAGE_SIZE] = { sample->data_page_size },
		[DETAIL_BRANCH_FLAGS] = { branch ? branch->flags : 0 },
	};

	values[DETAIL_PROGRAM].binary = item->thread->program;
	if (details & DETAIL_BIT(TIME))
		values[DETAIL_TIME].number = time - time % worker->options.time_quantum;
	if (details & DETAIL_BIT(BRANCH_SOURCE))
		values[DETAIL_BRANCH_SOURCE].place = collect_address(worker, item, branch ? branch->from : 0);
	if (details & DETAIL_BIT(DATA_PLACE))
		values[DETAIL_DATA_PLACE].place = collect_frame(
			worker, item,
			resolver_frame(item->resolver, item->thread, sample->address, sample->cpu_mode),
			false);
	if (details & DETAIL_BIT(RAW))
		values[DETAIL_RAW].bytes =
			ledger_text(&worker->writer, (const char *)sample->raw.data ?: "", sample->raw.size);
	if (details & DETAIL_BIT(TRACE_TEXT))
		values[DETAIL_TRACE_TEXT].bytes = trace_text_of(worker, item);
	for (size_t count = 0; details; details &= details - 1)
		values[count++] = values[__builtin_ctz(details)];
	return ledger_details(&worker->writer, values);
}
