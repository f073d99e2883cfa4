#include "profile/text/script_text.h"

#include <inttypes.h>

#include "profile/events.h"
#include "profile/text/script_line.h"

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

struct call {
	const struct profile_frame *frame;
	uint32_t stack;
};

struct sample_in_progress {
	bool has_begun, has_heading;
	struct profile_thread thread;
	const char *event_name;
	uint64_t period, line_number;
	struct placed_frame location; /* from the heading; used if no frames follow */
	bool is_certain;
	bool may_have_stack; /* only then can a line that starts with spaces be a frame */
};

struct parser {
	struct ledger_writer *writer;
	struct line_reader *lines;
	struct sample_in_progress sample;
	VECTOR(struct placed_frame) frames; /* of the sample, the innermost first */
	VECTOR(struct call) path; /* of the last sample, the outermost first */
	struct hash_table events; /* their indexes plus 1, by name */
	uint64_t empty_lines; /* since the last that was not */
	bool is_double_spaced, has_headings;
	struct hash_table cache;
	struct arena cache_arena;
	uint64_t strange_lines, first_strange_line;
};

static const char *intern(struct parser *parser, struct slice text)
{
	return ledger_text(parser->writer, text.start, slice_length(text));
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
		.binary_path = intern(parser, location.binary),
		.offset = location.address,
		.is_inlined = location.is_inlined,
	};

	frame.kind = frame_kind_of_binary(frame.binary_path);
	frame.binary_name =
		ledger_string(parser->writer, frame.binary_path ? path_base_name(frame.binary_path) : NULL);
	if (parser->cache_arena.size > MOST_CACHED_BYTES)
		forget_lines(parser);
	cached = arena_allocate(&parser->cache_arena, sizeof(*cached) + slice_length(text));
	cached->placed = (struct placed_frame){ ledger_frame(parser->writer, frame), location.address };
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
static const struct profile_frame *frame_in_stack(struct parser *parser, const struct placed_frame *placed,
						  const struct profile_frame *caller)
{
	if (!placed->frame->is_inlined || !caller || placed[1].address != placed->address)
		return placed->frame;
	struct profile_frame inlined = *placed->frame;

	inlined.binary_path = caller->binary_path;
	inlined.binary_name = caller->binary_name;
	inlined.kind = caller->kind;
	return ledger_frame(parser->writer, inlined);
}

static uint32_t stack_of_sample(struct parser *parser)
{
	struct call call = { NULL, EMPTY_STACK };

	for (size_t level = 0; level < parser->frames.count; level++) {
		call.frame = frame_in_stack(parser, &parser->frames.items[parser->frames.count - 1 - level],
					    call.frame);
		if (level >= parser->path.count || parser->path.items[level].frame != call.frame) {
			parser->path.count = level;
			VECTOR_PUSH(&parser->path,
				    (struct call){ call.frame,
						   ledger_stack(parser->writer, call.stack, call.frame) });
		}
		call = parser->path.items[level];
	}
	return call.stack;
}

/* Without a header, text does not say which event the user named first. Most often it is the one for CPU time. */
static uint64_t position_of(const struct parser *parser, const char *name)
{
	bool is_cpu_time =
		event_name_is_clock(name) || text_starts_with(name, "cycles") || strstr(name, "/cycles");

	return parser->lines->line_number | (uint64_t)(parser->sample.has_begun && !is_cpu_time) << 63;
}

static uint32_t event_named(struct parser *parser, const char *name, bool has_stacks)
{
	uintptr_t key = (uintptr_t)name + has_stacks, found = (uintptr_t)hash_table_get(&parser->events, key);

	if (!found) {
		struct profile_event event = { name, position_of(parser, name), event_name_is_time(name),
					       has_stacks };

		found = ledger_event(parser->writer->ledger, event) + 1;
		hash_table_add(&parser->events, key, (void *)found);
	}
	return (uint32_t)found - 1;
}

static void end_sample(struct parser *parser)
{
	const struct sample_in_progress *sample = &parser->sample;
	bool has_stack = parser->frames.count;

	if (!sample->has_begun)
		return;
	if (!has_stack && sample->location.frame)
		VECTOR_PUSH(&parser->frames, sample->location);
	if (parser->frames.count || sample->is_certain) {
		struct profile_row key = { .event = event_named(parser, sample->event_name, has_stack),
					   .thread = ledger_thread(parser->writer, sample->thread),
					   .stack = stack_of_sample(parser) };

		ledger_add(parser->writer, key, (struct tally){ 1, sample->period }, sample->line_number);
	} else {
		note_strange_line(parser, sample->line_number);
	}
	parser->frames.count = 0;
	parser->sample = (struct sample_in_progress){ 0 };
}

static void begin_sample(struct parser *parser, const struct script_heading *heading)
{
	end_sample(parser);
	if (heading->is_side_band)
		return;
	parser->has_headings |= heading->has_time;
	parser->sample = (struct sample_in_progress){
		.has_begun = true,
		.has_heading = true,
		.thread = { intern(parser, heading->comm), NULL, heading->pid, heading->tid },
		.event_name = intern(parser, heading->event) ?: ledger_string(parser->writer, ""),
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
	/* With -F ip,sym a stack has no heading. Among those that have, it is a piece of one. */
	if (!parser->sample.has_begun && parser->has_headings) {
		note_strange_line(parser, parser->lines->line_number);
		return true;
	}
	if (!parser->sample.has_begun) {
		begin_sample(parser, &(struct script_heading){
					     .pid = PROFILE_NO_ID, .tid = PROFILE_NO_ID, .period = 1 });
		parser->sample.has_heading = false;
	}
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

	if (!placed->frame || !(is_inlined || parser->writer->options->keeps_source_lines))
		return;
	struct profile_frame frame = *placed->frame;

	line = slice_trim_end(line);
	line = slice_trim((struct slice){ line.start, line.end - (is_inlined ? strlen(mark) : 0) });
	frame.is_inlined |= is_inlined;
	if (parser->writer->options->keeps_source_lines && names_a_line(line))
		frame.source_line = intern(parser, line);
	placed->frame = ledger_frame(parser->writer, frame);
}

/* Headings are padded on the left where there are no stacks, and editors turn tabs into spaces. */
static void read_indented_line(struct parser *parser, struct slice line, const struct script_heading *heading)
{
	bool is_heading = heading->has_time || (script_heading_is_certain(heading) && !parser->frames.count);

	if (!is_heading && parser->sample.may_have_stack && add_frame(parser, line))
		return;
	if (is_heading || heading->location.start)
		begin_sample(parser, heading);
	else if (parser->sample.has_begun)
		read_source_line(parser, line);
	else
		note_strange_line(parser, parser->lines->line_number);
}

/* `--header` lists the events in the order in which the user named them. */
static void read_comment(struct parser *parser, struct slice line)
{
	static const char prefix[] = "# event : name = ";

	if (!slice_starts_with(line, prefix))
		return;
	line.start += strlen(prefix);
	line.end = memmem(line.start, slice_length(line), ", ", 2) ?: line.end;
	event_named(parser, intern(parser, line), false);
}

/* Empty lines end a stack, except one before a further frame: mail and editors double the spacing. */
static void pass_empty_lines(struct parser *parser, struct slice line)
{
	bool goes_on = parser->is_double_spaced || (*line.start == '\t' && parser->sample.has_heading);

	if (parser->empty_lines > goes_on)
		end_sample(parser);
	parser->empty_lines = 0;
}

/* Such as a warning of perf's, which went to the same file. */
static bool interrupts_stack(const struct parser *parser, const struct script_heading *heading)
{
	return !script_heading_is_certain(heading) && !heading->is_side_band &&
	       (parser->frames.count || (parser->sample.is_certain && parser->sample.may_have_stack));
}

static void read_line(struct parser *parser, struct slice line)
{
	if (slice_trim_end(line).end == line.start) {
		parser->empty_lines++;
		return;
	}
	pass_empty_lines(parser, line);
	if (slice_starts_with(line, "\t") && add_frame(parser, line))
		return;
	/* The rest of a side-band record, source code, or a comment of --header. */
	if (*line.start == '\t' || slice_starts_with(line, "# ") || slice_equals(line, "#")) {
		read_comment(parser, line);
		return;
	}
	struct script_heading heading = script_heading_parse(line);

	if (*line.start == ' ')
		read_indented_line(parser, line, &heading);
	else if ((*line.start == '#' || *line.start == '|') && !heading.has_time)
		return;
	else if (interrupts_stack(parser, &heading))
		note_strange_line(parser, parser->lines->line_number);
	else
		begin_sample(parser, &heading);
}

/* No two lines touch, and where a stack ends there are more empty ones than `script` prints. */
static bool is_double_spaced(struct slice text)
{
	size_t gap = 1;
	bool has_wide_gap = false;

	while (text.start < text.end) {
		if (!slice_length(slice_trim(slice_take_line(&text))))
			has_wide_gap |= ++gap > 2;
		else if (!gap)
			return false;
		else
			gap = 0;
	}
	return has_wide_gap;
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

struct error *script_text_read(struct line_reader *lines, struct slice start, struct ledger_writer *writer,
			       struct notes *notes)
{
	struct parser parser = { writer, lines, .is_double_spaced = is_double_spaced(start) };
	struct error *error = read_lines(&parser);

	/* Without its outer frames, a stack would be filed under the wrong root. */
	if (!error && parser.frames.count && parser.empty_lines <= parser.is_double_spaced)
		notes_add(notes,
			  "%s: left out the stack at line %" PRIu64
			  ", which may be cut short: no empty line ends it",
			  lines->name, parser.sample.line_number);
	else if (!error || parser.empty_lines)
		end_sample(&parser);
	if (parser.strange_lines)
		notes_add(notes,
			  "%s: left out line %" PRIu64 ", which belongs to no sample (%" PRIu64 " in all)",
			  lines->name, parser.first_strange_line, parser.strange_lines);
	forget_lines(&parser);
	hash_table_deinit(&parser.events);
	VECTOR_DEINIT(&parser.frames);
	VECTOR_DEINIT(&parser.path);
	return error;
}
