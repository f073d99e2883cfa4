/*
 * All that a language plug-in and the engine know of each other. The engine hands over plain data,
 * already decoded and resolved; the plug-in turns it into its language's objects. A plug-in uses no
 * symbol of the program, and is only ever called on one thread.
 */
#pragma once

#include "base/text.h"
#include "perfdata/sample.h"
#include "replay/frame_code.h"
#include "tracefmt/format.h"

/* A plug-in exports a `const struct script_language` of this name. Its version is brisk's. */
#define SCRIPT_LANGUAGE_SYMBOL "brisk_script_language"
#define SCRIPT_LANGUAGE \
	__attribute__((visibility("default"))) const struct script_language brisk_script_language

enum script_value_kind { SCRIPT_SIGNED, SCRIPT_UNSIGNED, SCRIPT_BOOLEAN, SCRIPT_TEXT, SCRIPT_BYTES };

struct script_value {
	enum script_value_kind kind;
	uint64_t number;
	struct span bytes; /* of text too */
};

#define SIGNED_VALUE(value) ((struct script_value){ SCRIPT_SIGNED, (uint64_t)(int64_t)(value) })
#define UNSIGNED_VALUE(value) ((struct script_value){ SCRIPT_UNSIGNED, value })
#define BOOLEAN_VALUE(value) ((struct script_value){ SCRIPT_BOOLEAN, !!(value) })

static inline struct script_value text_value(const char *text)
{
	return (struct script_value){ SCRIPT_TEXT, 0, { (const uint8_t *)text, strlen(text) } };
}

/* A resolved address. Its names live as long as the run, and it does until `forget_place`. */
struct script_place {
	uint64_t address;
	const char *binary; /* or NULL, and then the next three mean nothing */
	const char *build_id;
	uint64_t map_start, map_end;
	const char *symbol; /* or NULL, likewise for the next four */
	uint64_t symbol_start, symbol_end, symbol_offset;
	uint8_t binding;
	const char *source_line; /* "FILE:LINE" in an unwound stack, or NULL */
	void *cached; /* the plug-in's own; starts as NULL */
};

struct script_branch {
	struct branch_entry entry;
	struct script_place *from, *to;
};

struct script_event {
	const struct event *event;
	const struct trace_format *format; /* NULL unless it is a tracepoint */
};

/* Valid during one call. */
struct script_sample {
	const struct script_event *event;
	const struct record *record;
	const struct sample *sample;
	const char *comm; /* equal names have equal pointers */
	struct script_place *location;
	struct script_place *data_place; /* NULL unless the address is one that may have a symbol */
	struct script_place **stack; /* the innermost first */
	size_t stack_count;
	const struct script_branch *branches; /* sample->branch_count of them */
	const struct counter_value *counters; /* at least one */
	size_t counter_count;
	uint64_t data_source;
	const char *data_source_text, *interrupt_registers, *user_registers;
	int32_t common_pid; /* of a tracepoint */
	const struct script_value *fields; /* a tracepoint's, without the common ones */
};

/* Rows of `width` numbers. The plug-in may take the memory of `data`, leaving it zeroed. */
struct script_column {
	const char *name;
	char format; /* a letter of Python's struct module */
	uint8_t item_size;
	uint32_t width;
	struct buffer data;
};

struct script_table {
	const char *name;
	size_t rows;
	VECTOR(struct script_column) columns;
};

enum script_name_list {
	NAMES_OF_EVENTS,
	NAMES_OF_COMMS,
	NAMES_OF_BINARIES,
	NAMES_OF_SYMBOLS,
	NAMES_OF_STRINGS,
	NAME_LISTS
};

/* The lists of names and stacks only grow from one batch to the next. */
struct script_batch {
	struct script_table *samples;
	struct script_table *fields; /* one for each event; it has no rows unless it is a tracepoint's */
	size_t field_table_count;
	struct {
		const char *const *items;
		size_t count;
	} names[NAME_LISTS];
	const uint32_t *const *stacks; /* each is a count, and then so many symbol ids */
	size_t stack_count;
};

/* Questions about the sample that is being handled. Outside a handler the answers are empty. */
struct script_host {
	void *context;
	int64_t (*common_field)(void *context, const char *name); /* 0 if there is none */
	size_t (*instruction)(void *context, uint8_t bytes[INSTRUCTION_MOST_BYTES]);
	const char *(*source_line)(void *context, unsigned *line); /* returns the file, or NULL */
	/* Appends the text of that line. */
	bool (*source_text)(void *context, struct buffer *out);
};

/* Outlives the interpreter. */
struct script_setup {
	const char *path;
	char *const *arguments;
	size_t argument_count;
	const char *companion_folder; /* holds scripts/ */
	const char *architecture; /* of the recording, as uname names it, or "" */
	size_t event_count;
	struct script_host host;
	int *exit_status;
};

/*
 * When the script raises an exception, the plug-in prints the traceback and returns an error. When
 * it exits, or its reader leaves, the plug-in sets the status and returns ERROR_STOP. After either,
 * only `forget_place` and `unload` are called.
 */
struct script_language {
	const char *version;
	const char *separator; /* between a tracepoint's system and name, in a handler's name */

	/* Runs the script's top level. Sets `interpreter` also if that fails. */
	struct error *(*load)(const struct script_setup *setup, void **interpreter);
	/* Ends the interpreter and flushes its output. */
	struct error *(*unload)(void *interpreter);

	/* Adds the names of the script's functions. */
	void (*list_functions)(void *interpreter, struct string_list *out);
	/* Looks for an event's handlers. Sets `is_handled` if `sample` should be called for it. */
	struct error *(*bind)(void *interpreter, const struct script_event *event, bool *is_handled);
	struct error *(*sample)(void *interpreter, const struct script_sample *sample);
	/* Calls a function, if the script has it. */
	struct error *(*call)(void *interpreter, const char *name, const struct script_value *arguments,
			      size_t count);
	/* No call may follow for a while: lets the script's threads run, and flushes its output if asked. */
	struct error *(*pause)(void *interpreter, bool flush);

	/* The rest are optional. */
	void (*forget_place)(void *interpreter, struct script_place *place);
	struct error *(*batch)(void *interpreter, struct script_batch *batch);
	bool (*variable_is_true)(void *interpreter, const char *name);
};

extern SCRIPT_LANGUAGE;
