#include "analysis/profile/script_text.h"

#include <inttypes.h>

#include "analysis/profile/script_line.h"

enum { MOST_CACHED_BYTES = 16 << 20, MOST_FRAMES = 1 << 20 };

struct placed_frame {
	const struct profile_frame *frame;
	uint64_t address;
};

/* The same few thousand lines make up millions of frames, so each is parsed once. */
struct cached_line {
	struct placed_frame placed;
	size_t length;
	char text[];
};

struct sample_in_progress {
	const struct profile_thread *thread; /* NULL between samples */
	const char *event_name;
	uint64_t period, line_number;
	struct placed_frame location; /* from the heading; used if no frames follow */
	bool is_certain;
	bool may_have_stack; /* only then can a line that starts with spaces be a frame */
};

struct parser {
	struct profile *profile;
	struct line_reader *lines;
	struct sample_in_progress sample;
	VECTOR(struct placed_frame) frames; /* of the sample, the innermost first */
	VECTOR(const struct profile_frame *) path;
	struct hash_table cache;
	struct arena cache_arena;
	uint64_t strange_lines, first_strange_line;
};

static const char *intern(struct parser *parser, struct slice text)
{
	return profile_text(parser->profile, text.start, slice_length(text));
}

static bool same_line(const void *value, const void *wanted)
{
	const struct cached_line *cached = value;
	const struct slice *line = wanted;

	return cached->length == slice_length(*line) && !memcmp(cached->text, line->start, cached->length);
}

static void forget_lines(struct parser *parser)
{
	hash_table_deinit(&parser->cache);
	arena_deinit(&parser->cache_arena);
	parser->cache = (struct hash_table){ 0 };
	parser->cache_arena = (struct arena){ 0 };
}

/* The frame is NULL if the text is no location. */
static struct placed_frame parse_frame(struct parser *parser, struct slice text)
{
	uint64_t key = hash_bytes(0, text.start, slice_length(text));
	struct cached_line *cached = hash_table_find(&parser->cache, key, same_line, &text);
	struct script_location location;

	if (cached)
		return cached->placed;
	if (!script_location_parse(text, &location))
		return (struct placed_frame){ 0 };
	struct profile_frame frame = {
		.name = intern(parser, location.name),
		.binary = intern(parser, location.binary),
		.address = location.address,
		.is_inlined = location.is_inlined,
	};

	frame.kind = code_kind_of_binary(frame.binary);
	if (parser->cache_arena.size > MOST_CACHED_BYTES)
		forget_lines(parser);
	cached = arena_allocate(&parser->cache_arena, sizeof(*cached) + slice_length(text));
	cached->placed = (struct placed_frame){ profile_frame(parser->profile, frame), location.address };
	cached->length = slice_length(text);
	memcpy(cached->text, text.start, cached->length);
	hash_table_add(&parser->cache, key, cached);
	return cached->placed;
}

static void note_strange_line(struct parser *parser, uint64_t number)
{
	if (!parser->strange_lines++)
		parser->first_strange_line = number;
}

/* The text gives no binary for an inlined function: it is that of the caller at the same address. */
static const struct profile_stack *stack_of_sample(struct parser *parser)
{
	parser->path.count = 0;
	for (size_t i = parser->frames.count; i-- > 0;) {
		const struct placed_frame *placed = &parser->frames.items[i];
		const struct profile_frame *frame = placed->frame;

		if (frame->is_inlined && parser->path.count && placed[1].address == placed->address) {
			struct profile_frame inlined = *frame;

			inlined.binary = VECTOR_LAST(&parser->path)->binary;
			inlined.kind = VECTOR_LAST(&parser->path)->kind;
			frame = profile_frame(parser->profile, inlined);
		}
		VECTOR_PUSH(&parser->path, frame);
	}
	return profile_stack(parser->profile, parser->path.items, parser->path.count);
}

static void end_sample(struct parser *parser)
{
	const struct sample_in_progress *sample = &parser->sample;

	if (!sample->thread)
		return;
	if (!parser->frames.count && sample->location.frame)
		VECTOR_PUSH(&parser->frames, sample->location);
	if (parser->frames.count || sample->is_certain) {
		const struct profile_event *event =
			profile_event(parser->profile, sample->event_name, sample->line_number);
		struct profile_entry *entry =
			profile_entry(parser->profile, event, sample->thread, stack_of_sample(parser));

		tally_add(&entry->tally, (struct tally){ 1, sample->period });
	} else {
		note_strange_line(parser, sample->line_number);
	}
	parser->frames.count = 0;
	parser->sample = (struct sample_in_progress){ 0 };
}

static void begin_sample(struct parser *parser, const struct script_heading *heading)
{
	struct profile_thread thread = { intern(parser, heading->comm), heading->pid, heading->tid };

	end_sample(parser);
	if (heading->is_side_band)
		return;
	parser->sample = (struct sample_in_progress){
		.thread = profile_thread(parser->profile, thread),
		.event_name = intern(parser, heading->event) ?: profile_string(parser->profile, ""),
		.period = heading->period,
		.line_number = parser->lines->line_number,
		.is_certain = script_heading_is_certain(heading),
		.may_have_stack = !heading->location.start,
	};
	if (heading->location.start)
		parser->sample.location = parse_frame(parser, heading->location);
}

static bool add_frame(struct parser *parser, struct slice line)
{
	struct placed_frame placed = parse_frame(parser, line);

	if (!placed.frame)
		return false;
	/* With -F ip,sym a stack has no heading. */
	if (!parser->sample.thread)
		begin_sample(parser, &(struct script_heading){
					     .pid = PROFILE_NO_ID, .tid = PROFILE_NO_ID, .period = 1 });
	VECTOR_PUSH(&parser->frames, placed);
	return true;
}

/* Where the line is not known, `script` prints "??:0" or "BINARY[ADDRESS]". */
static bool names_a_line(struct slice text)
{
	return slice_length(text) && is_digit(text.end[-1]) && memchr(text.start, ':', slice_length(text)) &&
	       !slice_starts_with(text, "??:");
}

/* With -F +srcline, the mark of an inlined function moves to its source line. */
static void read_source_line(struct parser *parser, struct slice line)
{
	static const char mark[] = " (inlined)";
	struct placed_frame *placed =
		parser->frames.count ? &VECTOR_LAST(&parser->frames) : &parser->sample.location;
	bool is_inlined = slice_ends_with(slice_trim_end(line), mark);

	if (!placed->frame || !(is_inlined || parser->profile->keeps_source_lines))
		return;
	struct profile_frame frame = *placed->frame;

	line = slice_trim_end(line);
	line = slice_trim((struct slice){ line.start, line.end - (is_inlined ? strlen(mark) : 0) });
	frame.is_inlined |= is_inlined;
	if (parser->profile->keeps_source_lines && names_a_line(line))
		frame.source_line = intern(parser, line);
	placed->frame = profile_frame(parser->profile, frame);
}

/* Headings are padded on the left where there are no stacks, and editors turn tabs into spaces. */
static void read_indented_line(struct parser *parser, struct slice line, const struct script_heading *heading)
{
	bool is_heading = heading->has_time || (script_heading_is_certain(heading) && !parser->frames.count);

	if (!is_heading && parser->sample.may_have_stack && add_frame(parser, line))
		return;
	if (is_heading || heading->location.start)
		begin_sample(parser, heading);
	else if (parser->sample.thread)
		read_source_line(parser, line);
	else
		note_strange_line(parser, parser->lines->line_number);
}

static void read_line(struct parser *parser, struct slice line)
{
	if (slice_starts_with(line, "\t") && add_frame(parser, line))
		return;
	if (slice_trim_end(line).end == line.start) {
		end_sample(parser);
		return;
	}
	/* The rest of a side-band record, source code, or a comment of --header. */
	if (*line.start == '\t' || slice_starts_with(line, "# ") || slice_equals(line, "#"))
		return;
	struct script_heading heading = script_heading_parse(line);

	if (*line.start == ' ')
		read_indented_line(parser, line, &heading);
	else if ((*line.start != '#' && *line.start != '|') || heading.has_time)
		begin_sample(parser, &heading);
}

bool script_text_recognises(struct slice line)
{
	struct script_heading heading = script_heading_parse(line);
	struct script_location location;

	return heading.has_time || heading.location.start ||
	       (script_heading_is_certain(&heading) && !is_digit(line.end[-1])) ||
	       (slice_starts_with(line, "\t") && script_location_parse(line, &location));
}

static struct error *read_lines(struct parser *parser)
{
	for (;;) {
		struct slice line;

		TRY(line_reader_next(parser->lines, &line));
		if (!line.start)
			return NULL;
		read_line(parser, line);
		if (parser->frames.count > MOST_FRAMES)
			return error_create("%s: the stack at line %" PRIu64 " has more than %d frames",
					    parser->lines->name, parser->sample.line_number, MOST_FRAMES);
	}
}

struct error *script_text_read(struct line_reader *lines, struct profile *profile, struct notes *notes)
{
	struct parser parser = { .profile = profile, .lines = lines };
	struct error *error = read_lines(&parser);

	/* Without its outer frames, a stack would be filed under the wrong root. */
	if (!error && parser.frames.count)
		notes_add(notes,
			  "%s: left out the stack at line %" PRIu64
			  ", which may be cut short: no empty line ends it",
			  lines->name, parser.sample.line_number);
	else if (!error)
		end_sample(&parser);
	if (parser.strange_lines)
		notes_add(notes,
			  "%s: left out line %" PRIu64 ", which belongs to no sample (%" PRIu64 " in all)",
			  lines->name, parser.first_strange_line, parser.strange_lines);
	forget_lines(&parser);
	VECTOR_DEINIT(&parser.frames);
	VECTOR_DEINIT(&parser.path);
	return error;
}
