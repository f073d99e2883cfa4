#include "profile/text/text_input.h"

#include "profile/text/folded_text.h"
#include "profile/text/script_line.h"
#include "profile/text/script_text.h"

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

static bool has_text(struct slice text, const char *part)
{
	return memmem(text.start, slice_length(text), part, strlen(part));
}

struct error *ledger_read_text(struct ledger *ledger, struct line_reader *lines, struct notes *notes,
			       bool *is_folded)
{
	AUTO_LEDGER_WRITER writer;
	struct slice start;

	ledger_writer_init(&writer, ledger);
	TRY(line_reader_preview(lines, &start));
	if (start.start == start.end)
		return error_create("%s is empty", lines->name);
	/* The names in folded stacks may hold anything, but a code that ends a colour gives colouring away. */
	if (judge(start) != TEXT_FOLDED || has_text(start, "\033[0m") || has_text(start, "\033[m"))
		start = line_reader_clean(lines);
	switch (judge(start)) {
	case TEXT_SCRIPT:
	case TEXT_ONLY_COMMENTS:
		return script_text_read(lines, start, &writer, notes);
	case TEXT_FOLDED:
		*is_folded = true;
		return folded_text_read(lines, start, &writer, notes);
	default:
		return error_create("%s is not a recording, the text of `perf script` or folded stacks",
				    lines->name);
	}
}
