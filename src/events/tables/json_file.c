#include "events/tables/json_file.h"

#include "base/file.h"
#include "base/input_stream.h"
#include "events/tables/table.h"

enum { MOST_BYTES = 32 << 20 };

struct error *json_file_read(const char *path, json_t **out)
{
	AUTO_BUFFER text = { 0 };
	json_error_t fault;

	TRY(file_read_text(path, MOST_BYTES, &text));
	*out = json_loads(buffer_string(&text), 0, &fault);
	return *out ? NULL : error_create("%s:%d: not valid JSON: %s", path, fault.line, fault.text);
}

struct error *json_file_read_installed(const char *path, json_t **out)
{
	TRY(error_append(json_file_read(path, out), "; remove it and run 'brisk list --import' again"));
	json_int_t version = json_integer_value(json_object_get(*out, "version"));

	if (version > EVENT_TABLE_VERSION)
		return error_create("%s was written by a newer brisk (format %lld); upgrade, or remove it",
				    path, (long long)version);
	if (version < 1)
		return error_create("%s is not an event table; remove it and run 'brisk list --import' again",
				    path);
	return NULL;
}
