#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"

#define FORMAT_ARGUMENTS(format)                                      \
	({                                                            \
		va_list arguments;                                    \
		va_start(arguments, format);                          \
		char *formatted = format_string_v(format, arguments); \
		va_end(arguments);                                    \
		formatted;                                            \
	})

static struct error *wrap(enum error_kind kind, char *message)
{
	struct error *error = NEW(struct error);

	error->kind = kind;
	error->message = message;
	return error;
}

static struct error *reword(struct error *error, char *message)
{
	free(error->message);
	error->message = message;
	return error;
}

struct error *error_create(const char *format, ...)
{
	return wrap(ERROR_FAILURE, FORMAT_ARGUMENTS(format));
}

struct error *error_usage(const char *format, ...)
{
	return wrap(ERROR_USAGE, FORMAT_ARGUMENTS(format));
}

struct error *error_stop(void)
{
	return wrap(ERROR_STOP, copy_string("stopped"));
}

struct error *error_system(int code, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	char text[128];
	struct error *error = error_create("%s: %s", context, strerror_r(code, text, sizeof(text)));

	error->system_code = code;
	return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);

	return reword(error, format_string("%s: %s", context, error->message));
}

struct error *error_append(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_FREE char *more = FORMAT_ARGUMENTS(format);

	return reword(error, format_string("%s%s", error->message, more));
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_discard(second);
	return first;
}

bool error_discard(struct error *error)
{
	if (!error)
		return false;
	free(error->message);
	free(error);
	return true;
}
