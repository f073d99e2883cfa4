#include "rewriting/injection.h"
#include "perfdata/write/sections.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sink.h"
#include "base/string_pool.h"
#include "perfdata/write/records.h"
#include "replay/jit_timeline.h"
#include "rewriting/address_mask.h"
#include "rewriting/sleep_merger.h"
#include "rewriting/used_mappings.h"
#include "symbols/archive/manifest.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/elf/image.h"
#include "symbols/jit/object.h"
#include "symbols/kernel/running.h"

struct written_object {
	struct jit_object object;
	char path[];
};

struct injection {
	const struct recording *recording;
	struct writer *writer;
	struct injection_options options;
	const struct record *previous; /* a sample that read a group comes once for each member */
	uint64_t latest_time;

	struct binary_store *jit_binaries; /* the replay's own store belongs to its sequencer */
	struct jit_timeline timeline;
	struct hash_table objects; /* by their struct jit_code */
	struct hash_table jit_processes; /* a set of pids */

	struct hash_table identified; /* a set of binaries */
	struct string_pool listed_paths; /* in the input's table of build-ids */
	struct buffer build_id_rows;
	struct converted_events converted;
	struct used_mappings used;
	struct sleep_merger sleeps;
	struct address_mask mask;
};

/* Splits "BUILD_ID PATH". Returns the path, or NULL if it is no such pair. */
static const char *parse_known_id(const char *pair, struct build_id *id)
{
	AUTO_FREE char *digits = copy_string_part(pair, strcspn(pair, " "));
	const char *path = pair + strlen(digits) + strspn(pair + strlen(digits), " ");

	return *path && build_id_parse(digits, id) ? path : NULL;
}

static bool find_known_id(const struct injection *injection, const char *path, struct build_id *out)
{
	struct build_id id;

	VECTOR_FOR_EACH (pair, &injection->options.known_ids) {
		if (text_equal(parse_known_id(*pair, &id) ?: "", path)) {
			*out = id;
			return true;
		}
	}
	return false;
}

static struct error *check_known_ids(const struct injection_options *options)
{
	struct build_id id;

	VECTOR_FOR_EACH (pair, &options->known_ids)
		if (!parse_known_id(*pair, &id))
			return error_usage("--known-build-ids: '%s' is not a build-id, a space and a path",
					   *pair);
	if (options->known_ids.count && !options->build_ids && !options->all_build_ids)
		return error_usage(
			"--known-build-ids goes with -b, -B, --buildid-all or --mmap2-buildid-all");
	return NULL;
}

struct error *injection_create(const struct recording *recording, struct writer *writer,
			       const struct injection_options *options, struct notes *notes,
			       struct injection **out)
{
	struct recorded_system system = recorded_system_of(recording);
	struct injection *injection = *out = NEW(struct injection);

	injection->recording = recording;
	injection->writer = writer;
	injection->options = *options;
	injection->jit_binaries = binary_store_create(options->symbols, &system, notes);
	jit_timeline_init_for(&injection->timeline, recording, injection->jit_binaries);
	VECTOR_FOR_EACH (row, &recording->features.build_ids) {
		binary_store_expect(injection->jit_binaries, row->path, &row->build_id, false);
		string_pool_add_string(&injection->listed_paths, row->path);
		struct build_id_record copy = *row;

		find_known_id(injection, row->path, &copy.build_id);
		section_put_build_id(&injection->build_id_rows, &copy);
	}
	TRY(check_known_ids(options));
	if (options->converts_chains)
		TRY(converted_events_init(&injection->converted, recording));
	if (options->merges_sleeps)
		TRY(sleep_merger_init(&injection->sleeps, recording, notes));
	struct features features = recording->features;

	if (options->masks_addresses) {
		TRY(masked_events_init(&injection->converted, recording));
		features_mask(&features);
	}
	TRY(writer_copy_features(writer, &features));
	TRY(writer_begin(writer, injection->converted.pointers ?: recording->events.items,
			 recording->events.count));
	return writer_is_pipe_mode(writer) ? writer_add_buffer(writer, &injection->build_id_rows) : NULL;
}

void injection_destroy(struct injection *injection)
{
	if (!injection)
		return;
	jit_timeline_deinit(&injection->timeline);
	binary_store_destroy(injection->jit_binaries);
	hash_table_deinit_freeing(&injection->objects);
	hash_table_deinit(&injection->jit_processes);
	hash_table_deinit(&injection->identified);
	string_pool_deinit(&injection->listed_paths);
	buffer_deinit(&injection->build_id_rows);
	converted_events_deinit(&injection->converted);
	used_mappings_deinit(&injection->used);
	sleep_merger_deinit(&injection->sleeps);
	address_mask_deinit(&injection->mask);
	free(injection);
}

/* Beside the dump, as perf has them. If the dump was read from elsewhere, beside the output. */
static struct error *choose_folder(const struct injection *injection, const struct jit_change *change,
				   char **out)
{
	const char *name = binary_name(change->binary), *output = injection->options.output_path;
	AUTO_FREE char *folder = copy_string_part(name, (size_t)(path_base_name(name) - name));

	if (injection->options.symbols->symfs || access(name, R_OK) || access(folder, W_OK)) {
		free(folder);
		folder = format_string("%s.jit", text_equal(output, "-") ? "perf.data" : output);
		TRY(folder_create(folder, 0700));
	}
	*out = realpath(folder, NULL);
	return *out ? NULL : error_create("cannot find the folder %s", folder);
}

static struct error *write_object(struct injection *injection, const struct jit_change *change,
				  const struct written_object **out)
{
	struct jit_dump *dump = jit_dump_of(change->binary);
	AUTO_FREE char *folder = NULL;
	AUTO_SINK sink = { 0 };

	if ((*out = hash_table_get(&injection->objects, (uintptr_t)change->code)))
		return NULL;
	if (dump->swap)
		return error_create("%s is in the other byte order; brisk reads it without inject",
				    dump->path);
	TRY(choose_folder(injection, change, &folder));
	/* The place in the dump stands in for the runtime's index, which need not be unique. */
	AUTO_FREE char *path =
		format_string("%s/jitted-%d-%" PRIu64 ".so", folder, change->pid, change->code->offset);
	struct written_object *written = allocate_zeroed(1, sizeof(*written) + strlen(path) + 1);

	memcpy(written->path, path, strlen(path) + 1);
	hash_table_add(&injection->objects, (uintptr_t)change->code, written);
	*out = written;
	TRY(sink_open(&sink, path, 0644));
	TRY(jit_object_write(dump, change->code, sink.descriptor, path, &written->object));
	return sink_finish(&sink);
}

static struct error *inject_change(struct injection *injection, const struct jit_change *change,
				   struct buffer *output)
{
	const struct event *event = injection->recording->events.items[0];
	const struct written_object *written;

	/* A JVM describes every method that it loads, and each would be a file. */
	if (change->code && change->code->is_interpreted)
		return NULL;
	TRY(write_object(injection, change, &written));
	struct mmap_record mapping = {
		.pid = change->pid,
		.tid = change->tid,
		.start = change->address,
		.length = written->object.mapped_size,
		.page_offset = JIT_OBJECT_CODE_OFFSET,
		.build_id = written->object.build_id,
		.protection = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.path = written->path,
	};
	struct trailer trailer = { event, change->pid, change->tid,
				   MAXIMUM(change->time, injection->latest_time),
				   event->ids.count ? event->ids.items[0] : 0 };

	record_put_mmap(output, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &mapping, &trailer);
	return NULL;
}

/* Anonymous memory would be mapped over the functions, and the dump itself would be read again. */
static bool is_replaced_by_objects(struct injection *injection, const struct record *record)
{
	struct mmap_record mapping;
	struct comm_record comm;

	if (record->type == PERF_RECORD_COMM && !error_discard(comm_record_decode(record, &comm)) &&
	    comm.is_exec)
		hash_table_remove(&injection->jit_processes, (uint32_t)comm.pid);
	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    error_discard(mmap_record_decode(record, &mapping)))
		return false;
	if (jit_dump_has_name(mapping.path))
		hash_table_put(&injection->jit_processes, (uint32_t)mapping.pid, injection);
	return jit_dump_has_name(mapping.path) ||
	       (text_equal(mapping.path, "//anon") &&
		hash_table_get(&injection->jit_processes, (uint32_t)mapping.pid));
}

/* Once a recording gives the vDSO an id, perf looks for it only in the cache. */
static struct error *keep_vdso(const struct elf_image *image, const char *cache)
{
	struct manifest_item item = { VDSO_NAME, image->build_id, (char *)cached_file_name(CACHED_VDSO),
				      image };

	return manifest_install(&(struct manifest){ { &item, 1 } }, cache);
}

/* As perf does, it keeps a copy of each file that it identifies. */
static struct build_id identify(const struct injection *injection, struct binary *binary)
{
	const struct elf_image *image = binary_image(binary);
	AUTO_CLOSE int descriptor = -1;
	struct build_id known;

	if (find_known_id(injection, binary_name(binary), &known))
		return known;
	if (binary_kind(binary) == BINARY_KERNEL && !image && binary_store_is_local(injection->jit_binaries))
		return running_kernel_build_id();
	if (!image || !image->build_id.size)
		return (struct build_id){ 0 };
	AUTO_FREE char *cache = build_id_cache_folder(injection->options.symbols->cache_folder);

	if (binary_kind(binary) == BINARY_FILE && !error_discard(elf_image_reopen(image, &descriptor)))
		notes_add_error(binary_store_notes(injection->jit_binaries),
				build_id_cache_add(cache, binary_name(binary), &image->build_id, CACHED_ELF,
						   descriptor));
	if (binary_kind(binary) == BINARY_VDSO)
		notes_add_error(binary_store_notes(injection->jit_binaries), keep_vdso(image, cache));
	return image->build_id;
}

static void add_build_id(struct injection *injection, struct binary *binary, struct buffer *output)
{
	if (!binary || hash_table_put(&injection->identified, binary_number(binary), binary))
		return;
	if (string_pool_find(&injection->listed_paths, binary_name(binary), strlen(binary_name(binary))))
		return;
	bool is_kernel = binary_kind(binary) == BINARY_KERNEL || binary_kind(binary) == BINARY_MODULE;
	struct build_id_record row = { -1, is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
				       identify(injection, binary), binary_name(binary) };

	if (row.build_id.size)
		section_put_build_id(
			writer_is_pipe_mode(injection->writer) ? output : &injection->build_id_rows, &row);
}

static void add_build_ids(struct injection *injection, const struct item *item, struct buffer *output)
{
	struct mmap_record record;

	if (item->stack && injection->options.build_ids) {
		add_build_id(injection, item->location->binary, output);
		for (uint32_t i = 0; i < item->stack->count; i++)
			add_build_id(injection, item->stack->frames[i]->binary, output);
	}
	if (!injection->options.all_build_ids ||
	    (item->record->type != PERF_RECORD_MMAP && item->record->type != PERF_RECORD_MMAP2) ||
	    error_discard(mmap_record_decode(item->record, &record)))
		return;
	bool is_kernel = record_cpu_mode(item->record) == PERF_RECORD_MISC_KERNEL;
	const struct mapping *mapping =
		address_space_find(is_kernel ? item->thread->kernel : item->thread->user, record.start);

	if (mapping)
		add_build_id(injection, mapping->binary, output);
}

static void identify_mapping(const struct injection *injection, struct mmap_record *record,
			     struct binary *binary)
{
	if (!find_known_id(injection, record->path, &record->build_id) && binary_image(binary))
		record->build_id = binary_image(binary)->build_id;
}

static struct trailer trailer_of(const struct item *item)
{
	const struct sample *ids = &item->sample;

	return (struct trailer){ item->event, ids->pid, ids->tid, ids->time, ids->id, ids->cpu };
}

struct used_mapping_output {
	const struct injection *injection;
	struct trailer trailer;
	struct buffer *records;
};

static void put_used_mapping(void *context, struct mmap_record *record, struct binary *binary)
{
	const struct used_mapping_output *output = context;
	uint16_t misc =
		PERF_RECORD_MISC_USER | (record->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);

	identify_mapping(output->injection, record, binary);
	record_put_mmap(output->records, PERF_RECORD_MMAP2, misc, record, &output->trailer);
}

/* Returns false if the record is not the mapping of a file whose build-id is known. */
static bool put_identified_mapping(const struct injection *injection, const struct item *item,
				   struct buffer *output)
{
	const struct record *record = item->record;
	struct trailer trailer = trailer_of(item);
	struct mmap_record copy;

	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    record_cpu_mode(record) != PERF_RECORD_MISC_USER ||
	    error_discard(mmap_record_decode(record, &copy)))
		return false;
	const struct mapping *mapping = address_space_find(item->thread->user, copy.start);

	if (!mapping || !mapping->binary || binary_kind(mapping->binary) != BINARY_FILE)
		return false;
	identify_mapping(injection, &copy, mapping->binary);
	if (copy.build_id.size)
		record_put_mmap(output, PERF_RECORD_MMAP2, record->misc, &copy, &trailer);
	return copy.build_id.size;
}

static struct error *commit(void *context, struct item *item, struct buffer *output)
{
	struct injection *injection = context;
	struct jit_timeline *timeline = &injection->timeline;
	bool is_kernel_record = item->record->type < RECORD_FIRST_TOOL_TYPE;
	struct jit_change change;

	if (item->record == injection->previous)
		return NULL;
	injection->previous = item->record;
	while (is_kernel_record && item->sample.time >= timeline->next_time &&
	       jit_timeline_take(timeline, item->sample.time, &change))
		if (change.code)
			TRY(inject_change(injection, &change, output));
	if (item->sample.time != NO_TIME)
		injection->latest_time = MAXIMUM(injection->latest_time, item->sample.time);
	if (injection->options.jit && !item_is_sample(item)) {
		jit_timeline_observe(timeline, item->record, item->sample.time);
		if (is_replaced_by_objects(injection, item->record))
			return NULL;
	}
	add_build_ids(injection, item, output);
	if (injection->options.masks_addresses)
		return address_mask_put(&injection->mask, item, output);
	if (injection->options.ids_in_mappings && put_identified_mapping(injection, item, output))
		return NULL;
	if (injection->options.drops_unused_mappings && item_is_sample(item))
		used_mappings_give(&injection->used, item, put_used_mapping,
				   &(struct used_mapping_output){ injection, trailer_of(item), output });
	else if (injection->options.drops_unused_mappings && used_mappings_hold(&injection->used, item))
		return NULL;
	if (injection->options.merges_sleeps && item_is_sample(item) &&
	    sleep_merger_take(&injection->sleeps, item, output))
		return NULL;
	if (injection->options.converts_chains)
		chain_conversion_put(item, output);
	else
		buffer_add(output, item->record, item->record->size);
	return NULL;
}

static struct error *commit_output(void *context, struct buffer *output)
{
	struct injection *injection = context;

	/* The batch's memory may serve other records next. */
	injection->previous = NULL;
	if (!output->size)
		return NULL;
	record_put_empty(output, RECORD_FINISHED_ROUND);
	return writer_add_buffer(injection->writer, output);
}

struct consumer injection_consumer(struct injection *injection)
{
	/* What the writer writes itself, and what a reader has already folded into samples. */
	static const uint32_t left_out[] = {
		RECORD_HEADER_ATTR,	   RECORD_HEADER_TRACING_DATA, RECORD_HEADER_FEATURE,
		RECORD_FINISHED_ROUND,	   RECORD_COMPRESSED,	       RECORD_COMPRESSED2,
		RECORD_CALLCHAIN_DEFERRED,
	};
	struct consumer consumer = {
		.context = injection,
		.needs = injection->options.build_ids || injection->options.converts_chains ?
				 NEED_LOCATION | NEED_STACK :
				 0,
		.commit = commit,
		.commit_output = commit_output,
	};

	memset(consumer.record_types, true, sizeof(consumer.record_types));
	for (size_t i = 0; i < COUNT_OF(left_out); i++)
		consumer.record_types[left_out[i]] = false;
	return consumer;
}

struct error *injection_finish(struct injection *injection)
{
	const struct buffer *rows = &injection->build_id_rows;

	if (rows->size)
		buffer_add(writer_set_feature(injection->writer, FEATURE_BUILD_ID), rows->data, rows->size);
	return writer_finish(injection->writer);
}
