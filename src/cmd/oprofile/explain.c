#include "cmd/oprofile/explain.h"

struct error *print_version(UNUSED void *field, UNUSED const char *value)
{
	AUTO_BUFFER text = { 0 };
	AUTO_SINK sink = { 0 };

	buffer_add_string(&text, "brisk version " BRISK_VERSION ", in place of OProfile\n");
	TRY(sink_open(&sink, "-", 0));
	TRY(sink_flush(&sink, &text));
	return error_stop();
}

static void add_quoted(struct buffer *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
	bool needs_quotes = !*word || word[strspn(word, plain)];

	buffer_printf(out, "%s%s", out->size ? " " : "", needs_quotes ? "'" : "");
	for (; *word; word++)
		buffer_printf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
	buffer_add_string(out, needs_quotes ? "'" : "");
}

struct error *explain_command(struct invocation *invocation, const struct string_list *words)
{
	AUTO_BUFFER line = { 0 };

	add_quoted(&line, "brisk");
	VECTOR_FOR_EACH (word, words)
		add_quoted(&line, *word);
	buffer_add_char(&line, '\n');
	return sink_flush(invocation_output(invocation), &line);
}

void words_add_workload(struct string_list *words, const struct invocation *invocation)
{
	if (invocation->arguments.count)
		string_list_add(words, "--");
	for (int i = 0; i < invocation->arguments.count; i++)
		string_list_add(words, invocation->arguments.words[i]);
}

void words_add_list(struct string_list *words, const char *option, const struct string_list *items)
{
	AUTO_BUFFER joined = { 0 };

	string_list_join(items, ",", &joined);
	words_add_option(words, option, items->count ? buffer_string(&joined) : NULL);
}

void explain_omitted(struct invocation *invocation, const char *names)
{
	AUTO_STRING_LIST list = { 0 };

	string_list_split(&list, names, " ");
	VECTOR_FOR_EACH (name, &list)
		if (given_options_have(&invocation->given, *name))
			notes_add(invocation->notes, "--%s has no native equivalent, and is left out", *name);
}

char *typed_command_line(const struct invocation *invocation)
{
	AUTO_BUFFER line = { 0 };

	for (char *const *word = invocation->command_line; *word; word++)
		add_quoted(&line, *word);
	return buffer_take_string(&line);
}
