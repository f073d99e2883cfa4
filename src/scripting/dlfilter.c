#include "scripting/dlfilter.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/linkage.h"
#include "base/subprocess.h"
#include "replay/frame_code.h"
#include "replay/resolver.h"
#include "scripting/perf_dlfilter.h"
#include "scripting/samples.h"
#include "symbols/elf/image.h"

#define FILTER_FOLDER "dlfilters"

typedef int filter_function(void *data, const struct perf_dlfilter_sample *sample, void *context);

struct dlfilter {
	char *path;
	struct shared_library *library;
	void *data;
	const struct string_list *arguments;
	filter_function *early, *late;
	bool has_started;

	struct consumer consumer;
	const struct consumer *inner;
	void *inner_worker;
	const struct filter *others;
	VECTOR(bool) is_kept; /* for each item of the batch */
	size_t committed;
	FILE *capture; /* stands in for stdout, or NULL */
	struct buffer *output;

	/* During a call. */
	const struct item *item;
	bool is_dropped_by_others;
	struct perf_dlfilter_al ip_answer, address_answer;
	uint8_t instruction[INSTRUCTION_MOST_BYTES];
	VECTOR(__u64) aligned_words;
};

static struct perf_dlfilter_al describe_frame(const struct frame *frame)
{
	struct perf_dlfilter_al out = { .size = sizeof(out),
					.addr = frame->offset,
					.is_kernel_ip = frame->cpu_mode == PERF_RECORD_MISC_KERNEL };

	if (frame->binary) {
		const struct elf_image *image = binary_image(frame->binary);
		const struct build_id *id = code_build_id(frame);

		out.dso = binary_name(frame->binary);
		out.is_64_bit = image ? image->is_64_bit : frame->address > UINT32_MAX;
		out.buildid = (__u8 *)id->bytes;
		out.buildid_size = id->size;
	}
	if (frame->symbol) {
		out.sym = frame->name;
		out.sym_start = frame->symbol->start;
		out.sym_end = frame->symbol->end;
		out.symoff = (__u32)(frame->offset - frame->symbol->start);
		out.sym_binding = frame->symbol->binding;
	}
	return out;
}

static const struct frame *frame_at(const struct dlfilter *filter, uint64_t address)
{
	return resolver_frame_in_any_mode(filter->item->resolver, filter->item->thread, address);
}

static const struct perf_dlfilter_al *resolve_ip(void *context)
{
	struct dlfilter *filter = context;

	if (!filter->item)
		return NULL;
	filter->ip_answer = describe_frame(filter->item->location);
	filter->ip_answer.comm = filter->item->thread->comm;
	filter->ip_answer.filtered = filter->is_dropped_by_others;
	return &filter->ip_answer;
}

static const struct perf_dlfilter_al *resolve_data_address(void *context)
{
	struct dlfilter *filter = context;

	if (!filter->item || !event_has_code_address(filter->item->event))
		return NULL;
	filter->address_answer = describe_frame(frame_at(filter, filter->item->sample.address));
	return &filter->address_answer;
}

static char **give_arguments(void *context, int *count)
{
	const struct dlfilter *filter = context;

	if (count)
		*count = (int)filter->arguments->count;
	return count ? filter->arguments->items : NULL;
}

static __s32 resolve_address(void *context, __u64 address, struct perf_dlfilter_al *out)
{
	const struct dlfilter *filter = context;

	if (!filter->item || !out || out->size < sizeof(out->size))
		return -1;
	struct perf_dlfilter_al answer = describe_frame(frame_at(filter, address));

	answer.size = out->size;
	memcpy(out, &answer, MINIMUM(sizeof(answer), out->size));
	return 0;
}

static const __u8 *give_instruction(void *context, __u32 *length)
{
	struct dlfilter *filter = context;

	if (!length)
		return NULL;
	*length = filter->item ? (__u32)code_instruction(filter->item->location, filter->instruction) : 0;
	return *length ? filter->instruction : NULL;
}

static const char *give_source_line(void *context, __u32 *line)
{
	const struct dlfilter *filter = context;

	return filter->item && line ? code_source_line(filter->item->location, line) : NULL;
}

static struct perf_event_attr *give_attribute(void *context)
{
	const struct dlfilter *filter = context;

	return filter->item ? (struct perf_event_attr *)&filter->item->event->attribute : NULL;
}

static __s32 give_object_code(void *context, __u64 address, void *out, __u32 size)
{
	const struct dlfilter *filter = context;

	return (filter->item ? (__s32)code_read(frame_at(filter, address), MINIMUM(size, (__u32)INT32_MAX), out) : 0) ?:
		       -1;
}

static struct error *check(const struct dlfilter *filter, const char *function, int result)
{
	return result < 0 ? error_create("%s: %s returned %d", filter->path, function, result) : NULL;
}

static char *find_filter(const char *name)
{
	AUTO_FREE char *installed = format_string(FILTER_FOLDER "/%s", name);

	if (strchr(name, '/'))
		return copy_string(name);
	return access(name, R_OK) ? companion_path(installed) ?: copy_string(name) :
				    format_string("./%s", name);
}

struct error *dlfilter_open(const char *name, const struct string_list *arguments, struct dlfilter **out)
{
	struct dlfilter *filter = *out = NEW(struct dlfilter);

	filter->path = find_filter(name);
	filter->arguments = arguments;
	TRY(linkage_require_dynamic("load dlfilters"));
	TRY(error_prefix(shared_library_open(filter->path, LIBRARY_PLUGIN, &filter->library),
			 "cannot load the filter"));
	struct perf_dlfilter_fns *functions = shared_library_find(filter->library, "perf_dlfilter_fns");
	int (*start)(void **data, void *context) = shared_library_find(filter->library, "start");

	filter->early = shared_library_find(filter->library, "filter_event_early");
	filter->late = shared_library_find(filter->library, "filter_event");
	if (!filter->early && !filter->late && !start && !shared_library_find(filter->library, "stop"))
		return error_create(
			"%s is no filter: it has none of filter_event, filter_event_early, start and stop",
			filter->path);
	if (functions)
		*functions =
			(struct perf_dlfilter_fns){ resolve_ip,	     resolve_data_address, give_arguments,
						    resolve_address, give_instruction,	   give_source_line,
						    give_attribute,  give_object_code };
	TRY(check(filter, "start", start ? start(&filter->data, filter) : 0));
	filter->has_started = true;
	return NULL;
}

static struct perf_dlfilter_sample describe_sample(struct dlfilter *filter, const struct item *item)
{
	const struct sample *sample = &item->sample;
	size_t chain = sample->callchain_count, branches = 3 * (size_t)sample->branch_count;

	/* A filter may assume alignment, which old recordings lack. */
	VECTOR_RESERVE(&filter->aligned_words, chain + branches);
	__u64 *words = filter->aligned_words.items;

	if (chain)
		memcpy(words, sample->callchain, chain * 8);
	if (branches)
		memcpy(words + chain, sample->branches, branches * 8);
	return (struct perf_dlfilter_sample){
		.size = sizeof(struct perf_dlfilter_sample),
		.ins_lat = sample->instruction_latency,
		.p_stage_cyc = sample->pipeline_cycles,
		.ip = sample->ip,
		.pid = sample->pid,
		.tid = sample->tid,
		.time = sample->time,
		.addr = sample->address,
		.id = sample->id,
		.stream_id = sample->stream_id,
		.period = sample->period,
		.weight = sample->weight,
		.transaction = sample->transaction,
		.cpu = (__s32)sample->cpu,
		.data_src = item_data_source(item),
		.phys_addr = sample->physical_address,
		.data_page_size = sample->data_page_size,
		.code_page_size = sample->code_page_size,
		.cgroup = sample->cgroup,
		.cpumode = sample->cpu_mode,
		.addr_correlates_sym = event_has_code_address(item->event),
		.misc = sample->misc,
		.raw_size = (__u32)sample->raw.size,
		.raw_data = sample->raw.data,
		.brstack_nr = sample->branch_count,
		.brstack = branches ? (const void *)(words + chain) : NULL,
		.raw_callchain_nr = chain,
		.raw_callchain = chain ? words : NULL,
		.event = item->event->name,
		.vcpu = -1,
	};
}

static int ask(struct dlfilter *filter, filter_function *function, const struct perf_dlfilter_sample *sample)
{
	FILE *real_output = stdout;

	if (!function)
		return 0;
	stdout = filter->capture ?: stdout;
	int result = function(filter->data, sample, filter);

	stdout = real_output;
	return result;
}

static struct error *decide(struct dlfilter *filter, const struct item *item, bool *is_kept)
{
	struct perf_dlfilter_sample sample = describe_sample(filter, item);

	filter->is_dropped_by_others =
		filter->others && !(filter_accepts_context(filter->others, item) &&
				    filter_accepts_location(filter->others, item->location));
	int result = ask(filter, filter->early, &sample);

	TRY(check(filter, "filter_event_early", result));
	*is_kept = !result && !filter->is_dropped_by_others && !(result = ask(filter, filter->late, &sample));
	return check(filter, "filter_event", result);
}

static struct error *work(void *context, struct item *item, struct buffer *output)
{
	struct dlfilter *filter = context;
	bool is_kept = true;

	if (item_is_sample(item)) {
		filter->item = item;
		filter->output = output;
		struct error *error = decide(filter, item, &is_kept);

		filter->item = NULL;
		TRY(error);
	}
	VECTOR_PUSH(&filter->is_kept, is_kept);
	return is_kept && filter->inner->work ? filter->inner->work(filter->inner_worker, item, output) :
						NULL;
}

static struct error *commit(void *context, struct item *item, struct buffer *output)
{
	struct dlfilter *filter = context;

	return filter->is_kept.items[filter->committed++] ?
		       filter->inner->commit(filter->inner->context, item, output) :
		       NULL;
}

static struct error *commit_output(void *context, struct buffer *output)
{
	struct dlfilter *filter = context;

	filter->is_kept.count = filter->committed = 0;
	return filter->inner->commit_output ? filter->inner->commit_output(filter->inner->context, output) :
					      NULL;
}

static void *create_worker(void *context)
{
	struct dlfilter *filter = context;
	const struct consumer *inner = filter->inner;

	filter->inner_worker = inner->worker_create ? inner->worker_create(inner->context) : inner->context;
	return filter;
}

static void finish_worker(void *context, UNUSED void *worker)
{
	const struct dlfilter *filter = context;

	if (filter->inner->worker_finish)
		filter->inner->worker_finish(filter->inner->context, filter->inner_worker);
}

static ssize_t capture_text(void *context, const char *text, size_t size)
{
	buffer_add(((struct dlfilter *)context)->output, text, size);
	return (ssize_t)size;
}

const struct consumer *dlfilter_wrap(struct dlfilter *filter, const struct consumer *inner, bool makes_text,
				     struct replay_options *options)
{
	filter->inner = inner;
	filter->others = TAKE(options->filter);
	options->jobs = 1;
	filter->consumer = (struct consumer){
		.context = filter,
		.needs = inner->needs | NEED_LOCATION | NEED_SYMBOLS,
		.worker_create = create_worker,
		.work = work,
		.commit = inner->commit ? commit : NULL,
		.commit_output = commit_output,
		.worker_finish = finish_worker,
	};
	memcpy(filter->consumer.record_types, inner->record_types, sizeof(inner->record_types));
	if (makes_text &&
	    (filter->capture = fopencookie(filter, "w", (cookie_io_functions_t){ .write = capture_text })))
		setvbuf(filter->capture, NULL, _IONBF, 0);
	fflush(stdout);
	return &filter->consumer;
}

struct error *dlfilter_close(struct dlfilter *filter)
{
	if (!filter)
		return NULL;
	int (*stop)(void *data, void *context) =
		filter->has_started ? shared_library_find(filter->library, "stop") : NULL;
	struct error *error = check(filter, "stop", stop ? stop(filter->data, filter) : 0);

	fflush(stdout);
	if (filter->capture)
		fclose(filter->capture);
	shared_library_close(filter->library);
	VECTOR_DEINIT(&filter->is_kept);
	VECTOR_DEINIT(&filter->aligned_words);
	free(filter->path);
	free(filter);
	return error;
}

/* Loading a library runs its code, so only filters are loaded, and no other user's. */
static bool seems_a_filter(const char *path)
{
	static const char wanted[] = "filter_event";
	struct mapped_file file;
	struct stat status;

	if (lstat(path, &status) || (status.st_uid && status.st_uid != geteuid()))
		return false;
	if (!text_ends_with(path, ".so") || error_discard(mapped_file_open(&file, path)))
		return false;
	bool is_found = file.size && memmem(file.data, file.size, wanted, strlen(wanted));

	mapped_file_close(&file);
	return is_found;
}

static void describe_folder(struct buffer *out, const char *folder, bool at_length)
{
	AUTO_STRING_LIST names = { 0 };

	folder_list(folder, &names);
	VECTOR_FOR_EACH (name, &names) {
		AUTO_FREE char *path = format_string("%s/%s", folder, *name);
		struct shared_library *library;

		if (!seems_a_filter(path) ||
		    error_discard(shared_library_open(path, LIBRARY_PLUGIN, &library)))
			continue;
		const char *(*describe)(const char **) = shared_library_find(library, "filter_description");
		const char *long_text = NULL, *text = describe ? describe(&long_text) : NULL;

		if (shared_library_find(library, "filter_event") ||
		    shared_library_find(library, "filter_event_early"))
			buffer_printf(out, "  %-36s %s\n", *name, text ?: "");
		if (at_length && long_text)
			buffer_printf(out, "%39s%s\n", "", long_text);
		shared_library_close(library);
	}
}

struct error *dlfilters_describe(struct buffer *out, bool at_length)
{
	TRY(linkage_require_dynamic("load dlfilters"));
	AUTO_FREE char *installed = companion_path(FILTER_FOLDER);

	buffer_add_string(out, "List of available dlfilters:\n");
	describe_folder(out, ".", at_length);
	if (installed)
		describe_folder(out, installed, at_length);
	return NULL;
}
