#include "analysis/profile/folded_text.h"

#include <inttypes.h>

enum { QUOTED_BYTES = 40 };

struct parser {
	struct profile *profile;
	VECTOR(const struct profile_frame *) path;
};

bool folded_text_recognises(struct slice line)
{
	struct slice count = slice_last_word(line);

	return count.start > slice_trim(line).start && is_digit(*count.start) && is_digit(count.end[-1]);
}

/* Some tools write whole numbers as "12.0". Three zeros might as well be thousands. */
static bool parse_count(struct slice word, uint64_t *out)
{
	if (slice_ends_with(word, ".0") || slice_ends_with(word, ".00"))
		word.end = memrchr(word.start, '.', slice_length(word));
	return slice_to_number(word, 10, out);
}

static const struct profile_frame *parse_frame(struct profile *profile, struct slice name)
{
	struct profile_frame frame = { .is_inlined = slice_ends_with(name, "_[i]") };

	if (slice_ends_with(name, "_[k]"))
		frame.kind = CODE_KERNEL;
	else if (slice_ends_with(name, "_[j]"))
		frame.kind = CODE_JIT;
	if (frame.is_inlined || frame.kind != CODE_USER)
		name.end -= strlen("_[k]");
	frame.name = profile_text(profile, name.start, slice_length(name));
	return profile_frame(profile, frame);
}

static void add_stack(struct parser *parser, struct slice text, uint64_t count)
{
	struct profile *profile = parser->profile;
	struct profile_thread nobody = { .pid = PROFILE_NO_ID, .tid = PROFILE_NO_ID };

	parser->path.count = 0;
	while (text.start < text.end) {
		const char *separator = memchr(text.start, ';', slice_length(text));

		VECTOR_PUSH(&parser->path,
			    parse_frame(profile, (struct slice){ text.start, separator ?: text.end }));
		text.start = separator ? separator + 1 : text.end;
	}
	struct profile_entry *entry =
		profile_entry(profile, profile_event(profile, profile_string(profile, ""), 0),
			      profile_thread(profile, nobody),
			      profile_stack(profile, parser->path.items, parser->path.count));

	tally_add(&entry->tally, (struct tally){ count, count });
}

struct error *folded_text_read(struct line_reader *lines, struct profile *profile)
{
	struct parser parser = { .profile = profile };
	struct error *error, *bad_line = NULL;
	struct slice line;

	profile->is_from_folded = true;
	while (!(error = line_reader_next(lines, &line)) && line.start) {
		line = slice_trim(line);
		struct slice word = slice_last_word(line);
		uint64_t count;

		if (line.start == line.end || slice_starts_with(line, "# "))
			continue;
		if (parse_count(word, &count))
			add_stack(&parser, slice_trim_end((struct slice){ line.start, word.start }), count);
		else if (!bad_line && *line.start != '#')
			bad_line =
				error_create("%s: line %" PRIu64
					     " ends in '%.*s', not in a whole number, as in 'main;parse 12'; "
					     "every such line is left out",
					     lines->name, lines->line_number,
					     (int)MINIMUM(slice_length(word), QUOTED_BYTES), word.start);
	}
	VECTOR_DEINIT(&parser.path);
	return error_first(error, bad_line);
}
