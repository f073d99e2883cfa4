#include "base/text.h"
#include "tui/view.h"

enum { LONGEST_ANSWER = 1024, MOST_MESSAGES = 100, USUAL_WIDTH = 80, USUAL_HEIGHT = 21 };

const char *browser_keep(struct browser *browser, const char *text)
{
	return text ? string_pool_add_string(&browser->texts, text) : NULL;
}

void browser_say(struct browser *browser, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = format_string_v(format, arguments);

	va_end(arguments);
	if (browser->messages.count < MOST_MESSAGES)
		string_list_split(&browser->messages, text, "\n");
}

bool browser_complain(struct browser *browser, struct error *error)
{
	if (error)
		browser_say(browser, "%s", error->message);
	return error_discard(error);
}

void browser_push(struct browser *browser, struct view *view)
{
	view->browser = browser;
	view->width = browser->views.count ? VECTOR_LAST(&browser->views)->width : USUAL_WIDTH;
	view->height = browser->views.count ? VECTOR_LAST(&browser->views)->height : USUAL_HEIGHT;
	VECTOR_PUSH(&browser->views, view);
}

void browser_pop(struct browser *browser)
{
	struct view *view = VECTOR_LAST(&browser->views);

	if (browser->views.count == 1) {
		browser->state.has_ended = true;
		return;
	}
	browser->views.count--;
	view->operations->destroy(view);
}

void browser_rebuild(struct browser *browser)
{
	const struct browser_table *table = &browser->options.tables[browser->table];
	struct histogram *old = browser->histogram;

	browser->histogram =
		histogram_create(browser->snapshot, table->events, table->count, &browser->options.histogram);
	VECTOR_FOR_EACH (view, &browser->views)
		if ((*view)->operations->refresh)
			(*view)->operations->refresh(*view);
	histogram_destroy(old);
}

static bool table_has_row(const struct browser_table *table, const struct profile *profile,
			  const struct profile_row *row)
{
	for (size_t i = 0; i < table->count; i++)
		if (row_is_of(profile, row, table->events[i]))
			return true;
	return false;
}

/* The first table with samples, of the function that is to be annotated if there is one. */
static size_t first_table_with_samples(const struct browser *browser)
{
	const char *function = browser->options.first_function;

	for (size_t i = 0; i < browser->options.table_count; i++) {
		VECTOR_FOR_EACH (row, &browser->snapshot->rows) {
			const char *name = (*row)->place->name;

			if (table_has_row(&browser->options.tables[i], browser->snapshot, *row) &&
			    (!function || (name && text_equal(name, function))))
				return i;
		}
	}
	return browser->table;
}

static void open_first_function(struct browser *browser)
{
	const struct browser_table *table = &browser->options.tables[browser->table];
	struct code_profile *profile =
		code_profile_create(browser->snapshot, table->events, table->count, NULL);

	VECTOR_FOR_EACH (function, &profile->functions) {
		if (!text_equal(sampled_function_name(*function), browser->options.first_function))
			continue;
		browser->options.first_function = NULL;
		open_annotation(browser, &(struct selection){ (*function)->binary, (*function)->symbol });
		break;
	}
	code_profile_destroy(profile);
}

void browser_show(struct browser *browser, struct profile *snapshot)
{
	struct profile *old = browser->snapshot;

	browser->snapshot = snapshot;
	if (!browser->has_chosen_table)
		browser->table = first_table_with_samples(browser);
	browser_rebuild(browser);
	profile_destroy(old);
	if (browser->options.first_function && browser->views.count == 1 && !browser->prompt.question)
		open_first_function(browser);
}

void browser_refresh(struct browser *browser)
{
	browser_show(browser, ledger_profile(browser->options.ledger));
}

bool browser_has_samples(const struct browser *browser)
{
	return browser->snapshot->rows.count;
}

struct browser *browser_create(const struct browser_options *options)
{
	struct browser *browser = NEW(struct browser);

	browser->options = *options;
	open_table(browser);
	browser_refresh(browser);
	return browser;
}

void browser_destroy(struct browser *browser)
{
	if (!browser)
		return;
	VECTOR_FOR_EACH (view, &browser->views)
		(*view)->operations->destroy(*view);
	VECTOR_DEINIT(&browser->views);
	VECTOR_DEINIT(&browser->earlier_zooms);
	histogram_destroy(browser->histogram);
	profile_destroy(browser->snapshot);
	buffer_deinit(&browser->prompt.answer);
	string_list_deinit(&browser->messages);
	string_pool_deinit(&browser->texts);
	free(browser);
}

struct browser_state *browser_state(struct browser *browser)
{
	return &browser->state;
}

void browser_ask(struct browser *browser, const char *question,
		 void (*take)(struct view *view, const char *answer))
{
	browser->prompt.question = question;
	browser->prompt.take = take;
	browser->prompt.answer.size = 0;
}

static void type_answer(struct browser *browser, uint32_t key)
{
	struct prompt *prompt = &browser->prompt;

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		prompt->question = NULL;
	if (key == PRESS_ENTER)
		prompt->take(VECTOR_LAST(&browser->views),
			     browser_keep(browser, buffer_string(&prompt->answer)));
	else if (key == PRESS_BACKSPACE)
		while (prompt->answer.size && (prompt->answer.data[--prompt->answer.size] & 0xc0) == 0x80)
			continue;
	else if (key >= ' ' && key < PRESS_UP && prompt->answer.size < LONGEST_ANSWER)
		add_character(&prompt->answer, key);
}

void browser_press(struct browser *browser, uint32_t key)
{
	string_list_deinit(&browser->messages);
	browser->messages = (struct string_list){ 0 };
	browser->key = key;
	if (browser->prompt.question)
		type_answer(browser, key);
	else
		view_press(VECTOR_LAST(&browser->views), key);
}
