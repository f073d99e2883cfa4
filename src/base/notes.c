#include "base/notes.h"

/* A damaged input can have something to say about every record. */
enum { MOST_NOTES = 200 };

void notes_init(struct notes *notes)
{
	*notes = (struct notes){ 0 };
	pthread_mutex_init(&notes->lock, NULL);
}

void notes_deinit(struct notes *notes)
{
	string_list_deinit(&notes->lines);
	pthread_mutex_destroy(&notes->lock);
}

void notes_add(struct notes *notes, const char *format, ...)
{
	va_list arguments;

	if (!notes)
		return;
	va_start(arguments, format);
	AUTO_FREE char *line = format_string_v(format, arguments);

	va_end(arguments);
	pthread_mutex_lock(&notes->lock);
	if (notes->lines.count <= MOST_NOTES && !string_list_contains(&notes->lines, line))
		string_list_add(&notes->lines,
				notes->lines.count < MOST_NOTES ? line : "further warnings are left out");
	pthread_mutex_unlock(&notes->lock);
}

void notes_add_error(struct notes *notes, struct error *error)
{
	if (error)
		notes_add(notes, "%s", error->message);
	error_discard(error);
}

const char *notes_take(struct notes *notes)
{
	pthread_mutex_lock(&notes->lock);
	const char *line = notes->taken < notes->lines.count ? notes->lines.items[notes->taken++] : NULL;

	pthread_mutex_unlock(&notes->lock);
	return line;
}
