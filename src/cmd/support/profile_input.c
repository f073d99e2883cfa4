#include "cmd/support/profile_input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/cluster/encoding.h"
#include "analysis/cluster/expansion.h"
#include "analysis/profile/collector.h"
#include "analysis/profile/text_input.h"
#include "analysis/profile/wall_time.h"
#include "base/file.h"
#include "cmd/support/progress.h"
#include "cmd/support/reduction_input.h"

enum { MAGIC_SIZE = 8 };

struct source {
	int descriptor;
	const char *name;
	struct span consumed;
	uint64_t size; /* 0 if it is not known */
};

static struct error *finish(struct profile *profile, const char *name, struct error *error)
{
	profile_finish(profile);
	VECTOR_FOR_EACH (event, &profile->events)
		if (!error && (*event)->total.weight == UINT64_MAX)
			error = error_create(
				"%s: the weights add up to more than 64 bits hold, so the result is wrong",
				name);
	return error;
}

static struct error *collect(struct profile *profile, struct reader *reader)
{
	struct consumer collector = profile_collector(profile);

	return finish(profile, reader->recording->name, reader_run(reader, &collector));
}

struct error *profile_input_adopt(struct profile *profile, struct recording *recording,
				  struct reader_settings *settings, struct invocation *invocation)
{
	AUTO_READER reader = { 0 };

	TRY(reader_adopt(&reader, recording, settings, invocation));
	return collect(profile, &reader);
}

static struct error *load_text(struct profile *profile, const struct source *source,
			       struct invocation *invocation)
{
	static const struct option *const tables[] = { filter_options, symbol_lookup_options,
						       stack_walk_options };
	struct line_reader lines;
	struct progress progress;

	for (size_t i = 0; i < COUNT_OF(tables); i++)
		TRY(invocation_refuse_options(
			invocation, tables[i],
			"needs a recording, and %s is not one; give it to `script` when you save the text",
			source->name));
	line_reader_init(&lines, source->descriptor, source->name, source->consumed);
	lines.size = source->size;
	lines.progress = progress_init(&progress) ? progress_update : NULL;
	lines.progress_context = &progress;
	struct error *error = profile_read_text(profile, &lines, invocation->notes);

	progress_clear(&progress);
	line_reader_deinit(&lines);
	return finish(profile, source->name, error);
}

static struct error *load_summary(struct profile *profile, struct reduction *reduction,
				  const struct source *source, const struct reader_settings *settings,
				  struct invocation *invocation)
{
	AUTO_REDUCTION read = { 0 };

	if (profile->keeps_addresses || profile->keeps_source_lines)
		return error_usage("%s needs a recording, and %s is a summary",
				   profile->keeps_addresses ? "--addrs" : "--srcline", source->name);
	TRY(reduction_read_descriptor(&read, source->descriptor, source->consumed, source->name));
	TRY(reduction_input_accept(&read, source->name, settings, invocation));
	TRY(error_prefix(reduction_expand(&read, &settings->filter, profile), "%s", source->name));
	*reduction = read;
	read = (struct reduction){ 0 };
	return finish(profile, source->name, NULL);
}

/* A file is left at its start. What a pipe gave cannot be put back, and goes in `consumed`. */
static struct error *read_magic(struct source *source, uint8_t magic[MAGIC_SIZE], bool *is_recording)
{
	size_t size = 0;

	while (size < MAGIC_SIZE) {
		ssize_t more = read(source->descriptor, magic + size, MAGIC_SIZE - size);

		if (more < 0 && errno != EINTR)
			return error_system(errno, "cannot read %s", source->name);
		if (!more)
			break;
		size += (size_t)MAXIMUM(more, 0);
	}
	*is_recording = size == MAGIC_SIZE && recording_has_magic((struct span){ magic, size });
	if (lseek(source->descriptor, -(off_t)size, SEEK_CUR) < 0)
		source->consumed = (struct span){ magic, size };
	return NULL;
}

const char *profile_input_path(const struct reader_settings *settings)
{
	struct stat status;
	bool is_redirected = !fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode) && status.st_size &&
			     !lseek(STDIN_FILENO, 0, SEEK_CUR);

	return !settings->input && is_redirected ? "-" : reader_input_path(settings);
}

struct error *profile_input_load(struct profile *profile, struct reader_settings *settings,
				 struct invocation *invocation)
{
	AUTO_REDUCTION reduction = { 0 };

	return profile_input_load_with_ranks(profile, &reduction, settings, invocation);
}

struct error *profile_input_load_with_ranks(struct profile *profile, struct reduction *reduction,
					    struct reader_settings *settings, struct invocation *invocation)
{
	const char *path = settings->input = profile_input_path(settings);
	bool is_standard_input = text_equal(path, "-"), is_recording = true;
	AUTO_CLOSE int descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
							open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct source source = { descriptor, is_standard_input ? "standard input" : path };
	AUTO_READER reader = { 0 };
	uint8_t magic[MAGIC_SIZE] = { 0 };
	struct stat status = { 0 };

	/* The reader takes folders, and explains files that cannot be opened. */
	if (descriptor >= 0 && !fstat(descriptor, &status) && !S_ISDIR(status.st_mode))
		TRY(read_magic(&source, magic, &is_recording));
	source.size = (uint64_t)status.st_size;
	if (reduction_has_magic((struct span){ magic, sizeof(magic) }))
		return load_summary(profile, reduction, &source, settings, invocation);
	if (!is_recording)
		return load_text(profile, &source, invocation);
	if (source.consumed.size) {
		struct recording *recording;

		descriptor = -1;
		TRY(recording_open_descriptor(source.descriptor, source.name, source.consumed,
					      invocation->notes, &recording));
		return profile_input_adopt(profile, recording, settings, invocation);
	}
	TRY(reader_open(&reader, settings, invocation));
	TRY(reader_refuse_counts(&reader));
	return collect(profile, &reader);
}

struct error *profile_input_choose_event(struct profile *profile, const char *name, struct notes *notes,
					 const struct profile_event **out)
{
	AUTO_BUFFER others = { 0 };
	bool has_wall_time =
		(!name || text_equal(name, WALL_TIME_EVENT_NAME)) && profile_add_wall_time(profile);

	TRY(profile_find_event(profile, has_wall_time ? WALL_TIME_EVENT_NAME : name, out));
	VECTOR_FOR_EACH (event, &profile->events)
		if (!name && *event != *out)
			buffer_printf(&others, "%s%s", others.size ? ", " : "", (*event)->name);
	if (others.size)
		notes_add(notes, "showing %s%s; --event-filter can choose %s", (*out)->name,
			  has_wall_time ? ", both running and waiting" : " only", buffer_string(&others));
	return NULL;
}
