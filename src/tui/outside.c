/* The browser's actions that reach beyond the profile: scripts, other files, a binary's symbols. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/subprocess.h"
#include "output/header_text.h"
#include "scripting/library.h"
#include "tui/views/list.h"

enum { MOST_OUTPUT_MEBIBYTES = 8, READ_SIZE = 1 << 16, MOST_PRINTED_FILES = 1000, MAGIC_SIZE = 8 };

/* Scripts */

/* Returns false if there was more than is kept. */
static bool read_output(int descriptor, struct buffer *out)
{
	while (out->size < (size_t)MOST_OUTPUT_MEBIBYTES << 20) {
		ssize_t got = read(descriptor, buffer_reserve(out, READ_SIZE), READ_SIZE);

		if (got > 0)
			out->size += (size_t)got;
		else if (!got || errno != EINTR)
			return true;
	}
	return false;
}

static struct error *show_output(struct browser *browser, const struct string_list *words)
{
	AUTO_BUFFER output = { 0 };
	AUTO_BUFFER title = { 0 };
	AUTO_FREE const char **arguments = NEW_ARRAY(const char *, words->count + 2);
	int ends[2];
	pid_t pid = 0;

	arguments[0] = "/proc/self/exe";
	for (size_t i = 0; i < words->count; i++)
		arguments[i + 1] = words->items[i];
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot run the script");
	struct error *error = subprocess_start(
		arguments, (struct subprocess_streams){ SUBPROCESS_DISCARD, ends[1], ends[1] }, &pid);

	close(ends[1]);
	bool is_whole = read_output(ends[0], &output);

	close(ends[0]);
	TRY(error);
	if (!is_whole)
		kill(pid, SIGKILL);
	int status = subprocess_wait(pid);

	buffer_add_string(&title, "brisk ");
	string_list_join(words, " ", &title);
	list_add_text(open_list(browser, buffer_string(&title)), output.data, output.size);
	if (!is_whole)
		return error_create("These are the first %d MB; run the command above for all",
				    MOST_OUTPUT_MEBIBYTES);
	return status ? error_create("The script failed with status %d", status) : NULL;
}

static void run_script(struct browser *browser, const struct selection *selection, const char *option)
{
	AUTO_STRING_LIST words = { 0 };

	VECTOR_FOR_EACH (word, browser->options.script_command)
		string_list_add(&words, *word);
	if (selection->symbol) {
		VECTOR_PUSH(&words,
			    format_string("--symbols=%s", symbol_name(selection->binary, selection->symbol)));
		VECTOR_PUSH(&words, format_string("--dsos=%s", binary_short_name(selection->binary)));
	}
	if (selection->has_tid)
		VECTOR_PUSH(&words, format_string("--tid=%d", selection->tid));
	else if (selection->comm)
		VECTOR_PUSH(&words, format_string("--comms=%s", selection->comm));
	if (option)
		string_list_add(&words, option);
	browser_complain(browser, show_output(browser, &words));
}

void open_waits(struct browser *browser)
{
	AUTO_STRING_LIST words = { 0 };

	VECTOR_FOR_EACH (word, browser->options.script_command)
		string_list_add(&words, text_equal(*word, "script") ? "waits" : *word);
	browser_complain(browser, show_output(browser, &words));
}

static void offer_word(struct list_item *item,
		       void (*act)(struct browser *, const struct selection *, const char *),
		       const struct selection *selection, const char *word)
{
	*item = (struct list_item){ item->text, NULL, act, word, *selection };
}

static bool has_event(const struct recording *recording, const char *pattern)
{
	VECTOR_FOR_EACH (event, &recording->events)
		if (!fnmatch(pattern, (*event)->name, 0))
			return true;
	return false;
}

static bool suits(const struct listed_script *script, const struct recording *recording)
{
	const struct string_list *options = &script->record_options;

	for (size_t i = 1; i < options->count; i++)
		if (text_equal(options->items[i - 1], "-e") && !has_event(recording, options->items[i]))
			return false;
	return !listed_script_required_arguments(script);
}

void open_scripts(struct browser *browser, const struct selection *selection)
{
	static const struct {
		const char *text, *option;
	} listings[] = {
		{ "Show individual samples", NULL },
		{ "Show individual samples with their instructions' bytes", "--fields=+insn" },
		{ "Show individual samples with source", "--fields=+srcline,+srccode" },
	};
	struct list_view *menu = open_list(browser, "Scripts");
	AUTO_SCRIPT_LIBRARY library = { 0 };

	for (size_t i = 0; i < COUNT_OF(listings); i++)
		offer_word(list_add(menu, "%s", listings[i].text), run_script, selection, listings[i].option);
	browser_complain(browser, script_library_read(&library));
	VECTOR_FOR_EACH (script, &library) {
		AUTO_FREE char *option = format_string("--script=%s", script->path);

		if (suits(script, browser->options.histogram.context.recording))
			offer_word(list_add(menu, "%s: %s", script->name, script->description ?: ""),
				   run_script, selection, browser_keep(browser, option));
	}
}

/* Other recordings */

static bool is_recording(const char *path)
{
	AUTO_CLOSE int descriptor = -1;
	uint8_t magic[MAGIC_SIZE];

	return !error_discard(file_open_regular(path, &descriptor)) &&
	       read(descriptor, magic, sizeof(magic)) == sizeof(magic) &&
	       recording_has_magic((struct span){ magic, sizeof(magic) });
}

static void switch_file(struct browser *browser, UNUSED const struct selection *selection, const char *path)
{
	struct recording *recording;

	if (browser_complain(browser, recording_open(path, NULL, &recording)))
		return;
	recording_destroy(recording);
	browser->state.next_file = path;
	browser->state.has_ended = true;
}

void open_files(struct browser *browser, UNUSED const struct selection *selection)
{
	AUTO_STRING_LIST names = { 0 };
	struct list_view *menu = NULL;

	folder_list(".", &names);
	VECTOR_FOR_EACH (name, &names) {
		if (!is_recording(*name))
			continue;
		AUTO_FREE char *path = format_string("./%s", *name);

		menu = menu ?: open_list(browser, "Recordings in this folder");
		offer_word(list_add(menu, "%s", *name), switch_file, &(struct selection){ 0 },
			   browser_keep(browser, path));
	}
	if (!menu)
		browser_say(browser, "There is no recording in this folder");
}

void open_symbols(struct browser *browser, const struct selection *selection)
{
	struct binary *binary = selection->binary;
	struct list_view *list = open_list(browser, binary_file_name(binary));
	AUTO_BUFFER problem = { 0 };
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols[i];
		struct list_item *item =
			list_add(list, "%8" PRIx64 " %8" PRIx64 " %c %s", symbol->start, symbol->end,
				 symbol->binding == STB_GLOBAL ? 'g' :
				 symbol->binding == STB_LOCAL  ? 'l' :
								 'w',
				 symbol_name(binary, symbol));

		item->act = symbol->is_code ? open_annotation : NULL;
		item->selection = (struct selection){ binary, symbol };
		if (symbol == selection->symbol)
			view_jump(VECTOR_LAST(&browser->views), i);
	}
	binary_explain_problem(binary, &problem);
	browser_say(browser, "%s", buffer_string(&problem));
}

void open_header(struct view *view)
{
	const struct recording *recording = view->browser->options.histogram.context.recording;
	AUTO_BUFFER text = { 0 };

	header_text_print(recording, true, &text);
	list_add_text(open_list(view->browser, recording->name), text.data, text.size);
}

/* Printing */

static void add_printed_line(struct buffer *out, struct line *line)
{
	line_text(line, out);
	buffer_add_char(out, '\n');
	line->count = 0;
}

static struct error *write_new_file(struct browser *browser, const struct buffer *text)
{
	for (int number = 0; number < MOST_PRINTED_FILES; number++) {
		AUTO_FREE char *name = format_string("perf.hist.%d", number);
		AUTO_CLOSE int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		int code = descriptor < 0 ? errno : descriptor_write_all(descriptor, text->data, text->size);

		if (code == EEXIST)
			continue;
		if (code && descriptor >= 0)
			unlink(name);
		if (code)
			return error_system(code, "Cannot write %s", name);
		browser_say(browser, "Wrote %s", name);
		return NULL;
	}
	return error_create("There are %d perf.hist files here; remove some", MOST_PRINTED_FILES);
}

void view_print(struct view *view)
{
	AUTO_BUFFER text = { 0 };
	AUTO_LINE line = { 0 };

	view->operations->add_title(view, &line);
	add_printed_line(&text, &line);
	if (view->operations->add_header) {
		view->operations->add_header(view, &line);
		add_printed_line(&text, &line);
	}
	for (size_t row = 0; row < view->row_count; row++) {
		view->operations->add_row(view, row, &line);
		add_printed_line(&text, &line);
	}
	browser_complain(view->browser, write_new_file(view->browser, &text));
}
