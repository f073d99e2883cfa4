/*
 * Thread names may hold anything, so a heading is read outwards from its time or its event. Where the
 * kinds of two numbers differ only by position, the widths of perf's columns tell them apart.
 */
#include "profile/text/script_line.h"

#include "profile/profile.h"

enum {
	LONGEST_COMM = 15,
	NARROW_CPU_COLUMNS = 3,
	ID_COLUMNS = 5,
	PERIOD_COLUMNS = 10,
	ADDRESS_COLUMNS = 16,
};

static struct slice after(struct slice text, struct slice word)
{
	return (struct slice){ word.end, text.end };
}

static struct slice before(struct slice text, struct slice word)
{
	return (struct slice){ text.start, word.start };
}

static bool consists_of(struct slice word, const char *characters)
{
	for (const char *at = word.start; at < word.end; at++)
		if (!*at || !strchr(characters, *at))
			return false;
	return word.start < word.end;
}

/* The last "+0xOFFSET" that ends a word, or an absent slice. */
static struct slice find_offset(struct slice text)
{
	uint64_t value;

	for (const char *plus = text.end; (plus = memrchr(text.start, '+', (size_t)(plus - text.start)));) {
		struct slice word = slice_first_word((struct slice){ plus, text.end });

		if (slice_starts_with(word, "+0x") &&
		    slice_to_number((struct slice){ plus + 3, word.end }, 16, &value))
			return word;
	}
	return (struct slice){ 0 };
}

/* The inside of the parentheses that start the text. More fields may follow them. */
static struct slice leading_binary(struct slice text)
{
	text = slice_trim(text);
	if (!slice_starts_with(text, "("))
		return (struct slice){ 0 };
	const char *close = memrchr(text.start, ')', slice_length(text));

	return (struct slice){ text.start + 1, close ?: text.end };
}

/* The inside of the parentheses that end the text, unless they look like part of a symbol. */
static struct slice trailing_binary(struct slice text)
{
	size_t depth = 0;

	if (!slice_ends_with(text, ")"))
		return (struct slice){ 0 };
	for (const char *at = text.end; at > text.start;) {
		at--;
		depth += (*at == ')') - (*at == '(');
		if (depth)
			continue;
		struct slice inside = { at + 1, text.end - 1 };
		bool is_path =
			at[1] == '/' || at[1] == '[' || !memchr(inside.start, ' ', slice_length(inside));

		if (is_path && (at == text.start || at[-1] == ' '))
			return inside;
		break;
	}
	return (struct slice){ 0 };
}

static struct slice known(struct slice text)
{
	return text.start == text.end || slice_equals(text, "[unknown]") ? (struct slice){ 0 } : text;
}

bool script_location_parse(struct slice text, struct script_location *out)
{
	struct slice address = slice_first_word(text);

	*out = (struct script_location){ 0 };
	if (!slice_to_number(address, 16, &out->address))
		return false;
	struct slice name = slice_trim(after(text, address));
	struct slice offset =
		slice_starts_with(name, "[unknown]") ? slice_first_word(name) : find_offset(name);
	struct slice binary = offset.start ? leading_binary(after(name, offset)) : trailing_binary(name);

	if (offset.start)
		name.end = offset.start;
	else if (binary.start)
		name.end = binary.start - 1;
	/* -F dsoff puts an offset after the binary too. */
	if (binary.start && (offset = find_offset(binary)).end == binary.end)
		binary.end = offset.start;
	out->name = known(slice_trim_end(name));
	out->is_inlined = slice_equals(binary, "inlined");
	if (!out->is_inlined)
		out->binary = known(binary);
	return true;
}

static bool is_time(struct slice word)
{
	const char *point = is_digit(*word.start) ? memchr(word.start, '.', slice_length(word)) : NULL;
	uint64_t value;

	return point && slice_to_number((struct slice){ word.start, point }, 10, &value) &&
	       slice_to_number((struct slice){ point + 1, word.end - 1 }, 10, &value);
}

/*
 * The heading's first word that ends in a colon: its time, or else its event. One that could lie within
 * the thread's name counts only if there is no other.
 */
static struct slice find_anchor(struct slice line)
{
	struct slice text = slice_trim(line), early = { 0 };

	for (const char *at = text.start; (at = memchr(at, ':', (size_t)(text.end - at)));) {
		if (++at < text.end && !is_blank(*at))
			continue;
		struct slice word = slice_last_word((struct slice){ text.start, at });

		if (at - text.start > LONGEST_COMM)
			return early.start && is_time(early) && !is_time(word) ? early : word;
		if (!early.start || is_time(word))
			early = word;
	}
	return early;
}

/* How many columns the word fills with the blanks before it. */
static size_t padded_width(struct slice text, struct slice word)
{
	return (size_t)(word.end - slice_trim_end(before(text, word)).end);
}

/* The last address that fills its columns, and what follows it. A data address would come earlier. */
static struct slice find_location(struct slice text)
{
	struct slice found = { 0 };
	uint64_t value;

	for (struct slice word = slice_first_word(text); word.start < word.end;
	     word = slice_first_word(after(text, word)))
		if (padded_width(text, word) > ADDRESS_COLUMNS && slice_to_number(word, 16, &value))
			found = (struct slice){ word.start, text.end };
	return found;
}

/* The location in what follows the event, where a tracepoint's text may hold addresses of its own. */
static struct slice find_location_after_event(struct slice text)
{
	struct slice found = find_location(text), first = slice_first_word(text);
	struct script_location location;

	if (found.start == first.start)
		return found;
	if (!found.start)
		found = (struct slice){ first.start, text.end };
	bool has_symbol =
		script_location_parse(found, &location) &&
		(slice_starts_with(location.binary, "/") || slice_starts_with(location.binary, "[") ||
		 find_offset(found).start || memmem(found.start, slice_length(found), "[unknown]", 9));

	return has_symbol ? found : (struct slice){ 0 };
}

static bool parse_id(struct slice word, int32_t *out)
{
	uint64_t value;

	if (slice_equals(word, "-1"))
		*out = -1;
	else if (slice_to_number(word, 10, &value) && value <= INT32_MAX)
		*out = (int32_t)value;
	else
		return false;
	return true;
}

static bool parse_pid_and_tid(struct slice word, struct script_heading *heading)
{
	const char *slash = memchr(word.start, '/', slice_length(word));
	int32_t pid;

	if (!slash || !parse_id((struct slice){ word.start, slash }, &pid) ||
	    !parse_id((struct slice){ slash + 1, word.end }, &heading->tid))
		return false;
	heading->pid = pid;
	return true;
}

static bool is_cpu(struct slice word)
{
	int32_t cpu;

	return slice_length(word) >= 5 && *word.start == '[' && word.end[-1] == ']' &&
	       (parse_id((struct slice){ word.start + 1, word.end - 1 }, &cpu) ||
		slice_equals(word, "[-01]"));
}

/* -L prints the CPU without brackets, in fewer columns than the id before it. */
static bool is_narrow_cpu(struct slice text, struct slice word)
{
	struct slice previous = slice_last_word(before(text, word));
	int32_t number;

	if (!parse_id(word, &number))
		return false;
	if (parse_id(previous, &number))
		return padded_width(text, word) == 1 + NARROW_CPU_COLUMNS &&
		       padded_width(text, previous) > ID_COLUMNS;
	return slice_length(word) <= NARROW_CPU_COLUMNS && previous.start > slice_trim(text).start &&
	       padded_width(text, previous) > ID_COLUMNS + 2 &&
	       parse_pid_and_tid(previous, &(struct script_heading){ 0 });
}

static bool is_misc(struct slice word, struct slice previous)
{
	return consists_of(word, "KUHGgMESp") && (is_cpu(previous) || consists_of(previous, "0123456789/-"));
}

static bool is_date(struct slice day, struct slice clock)
{
	return slice_length(day) == 10 && day.start[4] == '-' && consists_of(day, "0123456789-") &&
	       consists_of(clock, "0123456789:.");
}

/* Reads the fields up to the time, from the right. */
static void parse_thread(struct slice text, struct script_heading *heading)
{
	struct slice word = slice_last_word(text), previous = slice_last_word(before(text, word));

	if (is_date(previous, word))
		word = slice_last_word(before(text, previous));
	previous = slice_last_word(before(text, word));
	if (is_misc(word, previous))
		word = previous;
	if (is_cpu(word) || is_narrow_cpu(text, word))
		word = slice_last_word(before(text, word));
	bool has_id = parse_id(word, &heading->tid) || parse_pid_and_tid(word, heading);
	struct slice comm = slice_trim((struct slice){ text.start, has_id ? word.start : word.end });

	if (comm.start < comm.end)
		heading->comm = comm;
}

/* The same where no time parts the thread from the period. */
static void parse_thread_and_period(struct slice text, struct script_heading *heading)
{
	struct slice word = slice_last_word(text), previous = slice_last_word(before(text, word));
	bool is_period = padded_width(text, word) >= PERIOD_COLUMNS || is_cpu(previous);

	if (is_period && slice_to_number(word, 10, &heading->period))
		text = before(text, word);
	parse_thread(text, heading);
}

/* Reads the period and the event, and returns what follows them. */
static struct slice parse_after_time(struct slice text, struct script_heading *heading)
{
	struct slice word = slice_first_word(text);

	if (padded_width(text, word) <= ADDRESS_COLUMNS && slice_to_number(word, 10, &heading->period)) {
		text = after(text, word);
		word = slice_first_word(text);
	}
	if (!slice_ends_with(word, ":"))
		return text;
	heading->event = (struct slice){ word.start, word.end - 1 };
	return after(text, word);
}

struct script_heading script_heading_parse(struct slice line)
{
	struct script_heading heading = { .pid = PROFILE_NO_ID, .tid = PROFILE_NO_ID, .period = 1 };
	struct slice anchor = find_anchor(line);

	heading.is_side_band = memmem(line.start, slice_length(line), "PERF_RECORD_", 12);
	heading.has_time = anchor.start && is_time(anchor);
	if (heading.has_time) {
		parse_thread(before(line, anchor), &heading);
		heading.location = find_location_after_event(parse_after_time(after(line, anchor), &heading));
	} else if (anchor.start) {
		parse_thread_and_period(before(line, anchor), &heading);
		heading.event = (struct slice){ anchor.start, anchor.end - 1 };
		heading.location = find_location_after_event(after(line, anchor));
	} else {
		heading.location = find_location(line);
		parse_thread_and_period(heading.location.start ? before(line, heading.location) : line,
					&heading);
	}
	return heading;
}

bool script_heading_is_certain(const struct script_heading *heading)
{
	return heading->has_time || heading->is_side_band ||
	       (heading->event.start && heading->tid != PROFILE_NO_ID);
}
