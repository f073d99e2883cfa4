#include "analysis/cluster/merge/team.h"

#include "profile/summary/numbers.h"

static void keep_message(UNUSED struct team *team, UNUSED struct buffer *message)
{
}

struct team team_of_one(void)
{
	return (struct team){ .size = 1, .exchange = keep_message };
}

struct error *team_agree(struct team *team, struct error *error)
{
	AUTO_BUFFER message = { 0 };

	if (error) {
		put_number(&message, error->kind);
		if (team->member && error->kind == ERROR_FAILURE)
			buffer_printf(&message, "on %s: ", team->host);
		put_text(&message, error->message ?: "");
		error_discard(error);
	}
	team->exchange(team, &message);
	if (!message.size)
		return NULL;
	struct number_reader reader = number_reader_over(message.data, message.size);
	enum error_kind kind = take_below(&reader, ERROR_STOP + 1);
	struct error *first = kind == ERROR_STOP ? error_stop() : error_create("%s", take_text(&reader));

	first->kind = kind;
	return first;
}
