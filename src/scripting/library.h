/*
 * The scripts that come with brisk. Each describes itself in comments at its top:
 *
 *   # description: one line for `script -l`
 *   # args: <required> [optional]
 *   # record: the options for `record`
 */
#pragma once

#include "scripting/languages.h"

struct listed_script {
	char *name, *path;
	char *description, *arguments;
	struct string_list record_options;
};

struct script_library {
	struct listed_script *items;
	size_t count, capacity;
};

MUST_USE struct error *script_library_read(struct script_library *library);

/* Adds those that perf installs, which describe themselves in shell scripts: bin/NAME-record and bin/NAME-report. */
void script_library_add_perfs(struct script_library *library);
void script_library_deinit(struct script_library *library);

#define AUTO_SCRIPT_LIBRARY CLEANUP(script_library_deinit) struct script_library

MUST_USE struct error *script_library_find(const struct script_library *library, const char *name,
					   const struct listed_script **out);

void script_library_describe(const struct script_library *library, struct buffer *out);

size_t listed_script_required_arguments(const struct listed_script *script);
