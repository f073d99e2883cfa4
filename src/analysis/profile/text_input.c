#include "analysis/profile/text_input.h"

#include "analysis/profile/folded_text.h"
#include "analysis/profile/script_line.h"
#include "analysis/profile/script_text.h"

enum { LINES_TO_JUDGE = 100 };

enum text_kind { TEXT_FOREIGN, TEXT_ONLY_COMMENTS, TEXT_SCRIPT, TEXT_FOLDED };

/* Warnings or a title may precede either kind, so the kind with more lines to its name has it. */
static enum text_kind judge(struct slice text)
{
	unsigned script_lines = 0, folded_lines = 0, lines = 0;
	bool has_times = false;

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
	if (start.start == start.end)
		return error_create("%s is empty", lines->name);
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
