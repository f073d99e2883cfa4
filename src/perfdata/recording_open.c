/* Opening and closing a recording: a file, a stream or a folder. */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_times.h"
#include "perfdata/file_header.h"
#include "perfdata/header_records.h"
#include "perfdata/held_files.h"
#include "perfdata/record_stream.h"
#include "perfdata/schedstat.h"
#include "perfdata/session_folder.h"

static int is_data_file(const struct dirent *entry)
{
	uint64_t number;

	return text_starts_with(entry->d_name, "data.") && text_to_unsigned(entry->d_name + 5, 10, &number);
}

static struct error *add_data_file(struct recording *recording, const char *folder, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", folder, name);
	CLEANUP(byte_source_deinit) struct byte_source source = { 0 };
	int descriptor;

	TRY(file_open_regular(path, &descriptor));
	TRY(byte_source_init(&source, descriptor, path, (struct span){ 0 }));
	/* A machine can have more CPUs, and so the folder more files, than a process has descriptors. */
	if (source.map.data)
		descriptor_close(&source.descriptor);
	VECTOR_PUSH(&recording->streams, record_stream_create(recording, source));
	source.name = NULL;
	return NULL;
}

static struct error *add_data_files(struct recording *recording, const char *folder)
{
	struct error *error = NULL;
	struct dirent **entries;
	int count = scandir(folder, &entries, is_data_file, versionsort);

	if (count < 0)
		return error_system(errno, "%s", folder);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = add_data_file(recording, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	VECTOR_FOR_EACH (stream, &recording->streams)
		record_stream_share_memory(*stream, recording->streams.count);
	return error;
}

static void read_file_status(struct recording *recording, int descriptor)
{
	struct file_times times;
	struct stat status;

	if (fstat(descriptor, &status) || !S_ISREG(status.st_mode) || !file_times_read(descriptor, &times))
		return;
	recording->modified_seconds = status.st_mtime;
	recording->created_time = times.created;
	recording->modified_time = times.modified;
	recording->owner = status.st_uid;
}

/* The files of `sched stats` have no event, and every reader counts on one. */
static struct error *add_placeholder_event(struct recording *recording)
{
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(dummy),
					 .config = PERF_COUNT_SW_DUMMY };

	return recording_add_event(recording, (struct span){ (const uint8_t *)&dummy, sizeof(dummy) },
				   (struct span){ 0 });
}

static struct error *read_description(struct recording *recording, int descriptor, struct span consumed,
				      const char *folder)
{
	CLEANUP(byte_source_deinit) struct byte_source source = { 0 };

	read_file_status(recording, descriptor);
	TRY(byte_source_init(&source, descriptor, recording->name, consumed));
	TRY(file_header_read(recording, &source));
	VECTOR_PUSH(&recording->streams, record_stream_create(recording, source));
	source.name = NULL;
	if (folder)
		TRY(add_data_files(recording, folder));
	TRY(record_stream_read_prelude(recording->streams.items[0]));
	if (!recording->events.count && recording->features.present[FEATURE_CPU_DOMAINS])
		TRY(add_placeholder_event(recording));
	if (!recording->events.count)
		return error_create(
			"%s describes no event: the recorder failed, or it was cut off at its start",
			recording->name);
	VECTOR_FOR_EACH (event, &recording->events)
		if (!(*event)->name)
			(*event)->name = event_name_from_attribute(&(*event)->attribute);
	return NULL;
}

static struct error *open_named(int descriptor, const char *name, struct span consumed, const char *folder,
				struct notes *notes, struct recording **out)
{
	struct recording *recording = NEW(struct recording);

	recording->name = copy_string(name);
	recording->notes = notes;
	struct error *error = read_description(recording, descriptor, consumed, folder);

	if (error)
		recording_destroy(TAKE(recording));
	*out = recording;
	return error;
}

struct error *recording_open_descriptor(int descriptor, const char *name, struct span consumed,
					struct notes *notes, struct recording **out)
{
	return open_named(descriptor, name, consumed, NULL, notes, out);
}

static struct error *open_folder(const char *folder, struct notes *notes, struct recording **out)
{
	AUTO_FREE char *path = format_string("%s/data", folder);
	bool has_threads = !access(path, F_OK) || errno != ENOENT;
	int descriptor;

	if (!has_threads) {
		free(path);
		TRY(session_folder_find(folder, &path));
	}
	if (!path)
		return error_create(
			"%s is a folder, and not one from 'record --threads' or operf: it has no file named data or perf.data; "
			"if it holds ranks, `brisk merge` joins them",
			folder);
	TRY(file_open_regular(path, &descriptor));
	return open_named(descriptor, path, (struct span){ 0 }, has_threads ? folder : NULL, notes, out);
}

struct error *recording_open(const char *path, struct notes *notes, struct recording **out)
{
	bool is_standard_input = text_equal(path, "-");
	struct stat status;

	*out = NULL;
	if (is_standard_input && isatty(STDIN_FILENO))
		return error_create("standard input is a terminal; pipe a recording in, or name one with -i");
	if (!is_standard_input && !stat(path, &status) && S_ISDIR(status.st_mode))
		return open_folder(path, notes, out);
	int descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					     open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (descriptor < 0 && errno == ENOENT)
		return error_create(
			"%s does not exist; make a recording with 'brisk record', or name one with -i", path);
	if (descriptor < 0)
		return error_system(errno, "cannot open %s", path);
	struct error *error = open_named(descriptor, is_standard_input ? "standard input" : path,
					 (struct span){ 0 }, NULL, notes, out);

	return error && !is_standard_input ? error_first(refuse_oprofile_file(path), error) : error;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	VECTOR_FOR_EACH (stream, &recording->streams)
		record_stream_destroy(*stream);
	VECTOR_DEINIT(&recording->streams);
	VECTOR_FOR_EACH (event, &recording->events)
		event_destroy(*event);
	VECTOR_DEINIT(&recording->events);
	hash_table_deinit(&recording->events_by_id);
	features_deinit(&recording->features);
	held_files_destroy(recording->held);
	error_discard(recording->late_damage);
	free(recording->name);
	free(recording);
}
