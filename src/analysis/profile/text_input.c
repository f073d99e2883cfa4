#include "analysis/profile/text_input.h"

#include "analysis/profile/folded_text.h"
#include "analysis/profile/script_line.h"
#include "analysis/profile/script_text.h"

enum { LINES_TO_JUDGE = 100 };

enum text_kind { TEXT_FOREIGN, TEXT_ONLY_COMMENTS, TEXT_SCRIPT, TEXT_FOLDED };

static struct error *check_encoding(struct slice start, const char *name)
{
	static const struct {
		const char *magic, *what, *filter;
	} encodings[] = {
		{ "\x1f\x8b", "compressed with gzip", "gzip -dc" },
		{ "\x28\xb5\x2f\xfd", "compressed with zstd", "zstd -dc" },
		{ "\xfd\x37zXZ", "compressed with xz", "xz -dc" },
		{ "BZh9", "compressed with bzip2", "bzip2 -dc" },
		{ "\xff\xfe", "UTF-16 text", "iconv -f UTF-16 -t UTF-8" },
		{ "\xfe\xff", "UTF-16 text", "iconv -f UTF-16 -t UTF-8" },
	};

	if (start.start == start.end)
		return error_create("%s is empty", name);
	for (size_t i = 0; i < COUNT_OF(encodings); i++)
		if (slice_starts_with(start, encodings[i].magic))
			return error_create("%s is %s; pass it through `%s` first", name, encodings[i].what,
					    encodings[i].filter);
	if (!memchr(start.start, '\n', slice_length(start)) && !memchr(start.start, 0, slice_length(start)) &&
	    memchr(start.start, '\r', slice_length(start) - 1))
		return error_create("%s ends its lines with CR alone; pass it through `tr '\\r' '\\n'` first",
				    name);
	return NULL;
}

/* Warnings or a title may precede either kind, so the kind with more lines to its name has it. */
static enum text_kind judge(struct slice text)
{
	unsigned script_lines = 0, folded_lines = 0, lines = 0;
	bool has_times = false;

	if (memchr(text.start, 0, MINIMUM(slice_length(text), 1024)))
		return TEXT_FOREIGN;
	while (text.start < text.end && lines < LINES_TO_JUDGE) {
		struct slice line = slice_take_line(&text);

		if (slice_trim_end(line).end == line.start || *line.start == '#')
			continue;
		lines++;
		has_times |= script_heading_parse(line).has_time;
		if (script_text_recognises(line))
			script_lines++;
		/* A deep stack may be longer than all that we see. */
		else if (folded_text_recognises(line) ||
			 (line.end == text.end && memchr(line.start, ';', slice_length(line))))
			folded_lines++;
	}
	/* Any table has a few lines that could be samples without times. */
	if (script_lines && script_lines >= folded_lines && (has_times || 3 * script_lines >= lines))
		return TEXT_SCRIPT;
	return !lines ? TEXT_ONLY_COMMENTS : 3 * folded_lines >= lines ? TEXT_FOLDED : TEXT_FOREIGN;
}

struct error *profile_read_text(struct profile *profile, struct line_reader *lines, struct notes *notes)
{
	struct slice start;

	TRY(line_reader_preview(lines, &start));
	TRY(check_encoding(start, lines->name));
	switch (judge(start)) {
	case TEXT_SCRIPT:
	case TEXT_ONLY_COMMENTS:
		return script_text_read(lines, profile, notes);
	case TEXT_FOLDED:
		return folded_text_read(lines, profile);
	default:
		return error_create("%s is not a recording, the text of `perf script` or folded stacks",
				    lines->name);
	}
}
