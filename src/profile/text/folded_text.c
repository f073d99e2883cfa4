#include "profile/text/folded_text.h"

#include <inttypes.h>
#include <math.h>

enum { QUOTED_BYTES = 40, MOST_DECIMALS = 9, BILLION = 1000000000 };

/* The counts of one stack, in billionths. Only at the end is it known how many decimals they need. */
struct counted_stack {
	uint32_t stack;
	uint64_t line_number;
	unsigned __int128 counts[2];
	bool may_be_title;
};

struct parser {
	struct ledger_writer *writer;
	struct line_reader *lines;
	size_t columns; /* 2 where each line has a count before and one after, as from difffolded.pl */
	VECTOR(struct counted_stack) counted;
	struct renumbering stacks; /* their places in `counted` */
	struct renumbering roots; /* the outermost frames that have callees */
	bool is_at_start; /* of the text, or of a part after an empty line */
	/* "1.234" is a fraction unless all else says that the dot parts thousands. */
	bool has_whole_counts, has_sure_fractions;
	uint64_t doubtful_line;
};

bool folded_text_recognises(struct slice line)
{
	struct slice count = slice_last_word(line);

	return count.start > slice_trim(line).start && is_digit(*count.start) && is_digit(count.end[-1]);
}

static bool parse_count(struct parser *parser, struct slice word, unsigned __int128 *out)
{
	const char *dot = memchr(word.start, '.', slice_length(word));
	char text[64] = { 0 }, *end;
	uint64_t whole;

	if (slice_to_number(word, 10, &whole)) {
		parser->has_whole_counts = true;
		*out = (unsigned __int128)whole * BILLION;
		return true;
	}
	if (slice_length(word) >= sizeof(text) || !slice_length(word) || !is_digit(*word.start))
		return false;
	memcpy(text, word.start, slice_length(word));
	long double value = strtold(text, &end);

	if (*end || text[strspn(text, "0123456789.eE+-")] || !(value < 0x1p64L))
		return false;
	if (dot && word.end - dot == 4 && dot - word.start <= 3 && *word.start != '0')
		parser->doubtful_line = parser->doubtful_line ?: parser->lines->line_number;
	else
		parser->has_sure_fractions = true;
	*out = (unsigned __int128)floorl(value) * BILLION +
	       (uint64_t)roundl((value - floorl(value)) * BILLION);
	return true;
}

/* Takes the counts off the line. On failure `word` is the one that is no number. */
static bool take_counts(struct parser *parser, struct slice *line, struct slice *word,
			unsigned __int128 counts[2])
{
	for (size_t column = parser->columns; column--;) {
		*word = slice_last_word(*line);
		if (!parse_count(parser, *word, &counts[column]))
			return false;
		*line = slice_trim_end((struct slice){ line->start, word->start });
	}
	return true;
}

/* A name may end in a number, but hardly every name does. */
static size_t count_columns(struct slice text)
{
	struct parser trial = { .lines = &(struct line_reader){ 0 }, .columns = 2 };
	size_t doubles = 0, singles = 0;

	while (text.start < text.end) {
		struct slice line = slice_trim(slice_take_line(&text)), word;
		bool has_callees = memchr(line.start, ';', slice_length(line)),
		     is_cut = text.start == line.end;

		if (!folded_text_recognises(line) || *line.start == '#' || (is_cut && doubles))
			continue;
		if (take_counts(&trial, &line, &word, (unsigned __int128[2]){ 0 }) && slice_length(line))
			doubles++;
		else
			singles += has_callees || doubles;
	}
	return doubles && !singles ? 2 : 1;
}

static const struct profile_frame *parse_frame(struct ledger_writer *writer, struct slice name)
{
	struct profile_frame frame = { .is_inlined = slice_ends_with(name, "_[i]") };

	if (slice_ends_with(name, "_[k]"))
		frame.kind = FRAME_KERNEL;
	else if (slice_ends_with(name, "_[j]"))
		frame.kind = FRAME_JIT;
	if (frame.is_inlined || frame.kind != FRAME_NATIVE)
		name.end -= strlen("_[k]");
	frame.name = ledger_text(writer, name.start, slice_length(name));
	return ledger_frame(writer, frame);
}

/* Words that begin a text, such as "Profile of run 3". */
static bool may_be_title(const struct parser *parser, struct slice text)
{
	return parser->is_at_start && memchr(text.start, ' ', slice_length(text)) &&
	       !memchr(text.start, ';', slice_length(text)) && !slice_ends_with(text, ")");
}

static void add_stack(struct parser *parser, struct slice text, const unsigned __int128 counts[2])
{
	struct counted_stack counted = { .line_number = parser->lines->line_number,
					 .may_be_title = may_be_title(parser, text) };

	for (bool is_outermost = true; text.start < text.end; is_outermost = false) {
		const char *separator = memchr(text.start, ';', slice_length(text));

		counted.stack = ledger_stack(
			parser->writer, counted.stack,
			parse_frame(parser->writer, (struct slice){ text.start, separator ?: text.end }));
		if (is_outermost && separator)
			renumber(&parser->roots, counted.stack);
		text.start = separator ? separator + 1 : text.end;
	}
	uint32_t index = renumber(&parser->stacks, counted.stack);

	if (index == parser->counted.count)
		VECTOR_PUSH(&parser->counted, counted);
	for (size_t i = 0; i < parser->columns; i++)
		parser->counted.items[index].counts[i] += counts[i];
	parser->is_at_start = counted.may_be_title;
}

/* It is no title if other stacks go on from it, or if no stack has more than one frame. */
static void drop_titles(struct parser *parser, struct notes *notes)
{
	size_t root_count = parser->roots.numbers.count;

	VECTOR_FOR_EACH (counted, &parser->counted) {
		if (!counted->may_be_title || !root_count ||
		    renumber(&parser->roots, counted->stack) < root_count)
			continue;
		counted->counts[0] = counted->counts[1] = 0;
		notes_add(notes,
			  "%s: left out line %" PRIu64
			  ", which reads as a title; end a stack of one frame with ';'",
			  parser->lines->name, counted->line_number);
	}
}

/* The fewest decimals that keep every count, as far as the sum then fits in 63 bits. Returns their unit. */
static uint32_t choose_unit(const struct parser *parser, uint8_t *decimals)
{
	unsigned __int128 sum = 0;
	uint32_t unit = BILLION;

	VECTOR_FOR_EACH (counted, &parser->counted)
		sum += counted->counts[0] + counted->counts[1];
	VECTOR_FOR_EACH (counted, &parser->counted)
		for (;
		     (counted->counts[0] % unit || counted->counts[1] % unit) && sum / unit < INT64_MAX / 10;
		     ++*decimals)
			unit /= 10;
	return unit;
}

static uint64_t in_units(unsigned __int128 count, uint32_t unit)
{
	return (uint64_t)MINIMUM((count + unit - 1) / unit, UINT64_MAX);
}

static void add_rows(struct parser *parser, struct notes *notes)
{
	struct profile_event event = { .has_stacks = true };
	uint32_t unit = choose_unit(parser, &event.decimals);
	struct profile_row key = { .thread = ledger_thread(parser->writer,
							   (struct profile_thread){ .pid = PROFILE_NO_ID,
										    .tid = PROFILE_NO_ID }) };

	if (event.decimals)
		notes_add(notes,
			  "%s has fractional weights; tables, pages and exports give them times %" PRIu32,
			  parser->lines->name, BILLION / unit);
	for (size_t column = 0; column < parser->columns; column++) {
		event.is_baseline = column + 1 < parser->columns;
		event.name = event.is_baseline ? "before" : column ? "after" : "";
		event.position = column;
		key.event = ledger_event(parser->writer->ledger, event);
		VECTOR_FOR_EACH (counted, &parser->counted) {
			struct tally tally = { in_units(counted->counts[column], BILLION),
					       in_units(counted->counts[column], unit) };

			key.stack = counted->stack;
			ledger_add(parser->writer, key, tally, counted->line_number);
		}
	}
}

static struct error *read_line(struct parser *parser, struct slice line, struct notes *notes)
{
	const struct line_reader *lines = parser->lines;
	unsigned __int128 counts[2] = { 0 };
	struct slice stack = line, word;

	parser->is_at_start |= line.start == line.end;
	if (line.start == line.end || slice_starts_with(line, "# "))
		return NULL;
	if (take_counts(parser, &stack, &word, counts))
		add_stack(parser, stack, counts);
	else if (may_be_title(parser, line) && *line.start != '#' && !folded_text_recognises(line))
		notes_add(notes, "%s: left out line %" PRIu64 ", which reads as a title", lines->name,
			  lines->line_number);
	else if (*line.start != '#')
		return error_create("%s: line %" PRIu64
				    " ends in '%.*s', not in %s; every such line is left out",
				    lines->name, lines->line_number,
				    (int)MINIMUM((size_t)(line.end - word.start), QUOTED_BYTES), word.start,
				    parser->columns == 1 ? "a number, as in 'main;parse 12'" :
							   "two numbers like the others");
	return NULL;
}

struct error *folded_text_read(struct line_reader *lines, struct slice start, struct ledger_writer *writer,
			       struct notes *notes)
{
	struct parser parser = { writer, lines, count_columns(start), .is_at_start = true };
	struct error *error, *bad_line = NULL;
	struct slice line;

	while (!(error = line_reader_next(lines, &line)) && line.start)
		bad_line = error_first(bad_line, read_line(&parser, slice_trim(line), notes));
	drop_titles(&parser, notes);
	if (parser.doubtful_line && parser.has_whole_counts && !parser.has_sure_fractions)
		error = error_first(
			error,
			error_create(
				"%s: the dot in the count at line %" PRIu64
				" may part thousands or begin a fraction; write counts as 1234 or 1.2340",
				lines->name, parser.doubtful_line));
	else
		add_rows(&parser, notes);
	VECTOR_DEINIT(&parser.counted);
	renumbering_deinit(&parser.stacks);
	renumbering_deinit(&parser.roots);
	return error_first(error, bad_line);
}
