/* What the table and the flame graph share: the title, zooming, the menu, and the keys for those. */
#include <inttypes.h>

#include "output/report/report_text.h"
#include "tui/views/list.h"

static void add_zoom(const struct histogram_zoom *zoom, struct line *line)
{
	if (zoom->has_tid)
		line_printf(line, LOOK_BOLD, ", Thread: %d", zoom->tid);
	if (zoom->comm)
		line_printf(line, LOOK_BOLD, ", Thread: %s", zoom->comm);
	if (zoom->binary_name)
		line_printf(line, LOOK_BOLD, ", DSO: %s", zoom->binary_name);
	if (zoom->symbol_part)
		line_printf(line, LOOK_BOLD, ", Symbol: %s", zoom->symbol_part);
	line_add(line, LOOK_BOLD, zoom->hides_kernel ? ", no kernel" : "");
	line_add(line, LOOK_BOLD, zoom->hides_user ? ", no user space" : "");
}

void add_profile_title(struct view *view, struct line *line)
{
	const struct browser *browser = view->browser;
	const struct histogram *histogram = browser->histogram;
	uint64_t samples = 0, period = 0;
	AUTO_BUFFER name = { 0 };

	for (size_t i = 0; i < histogram->events.count; i++) {
		samples += histogram_total(histogram, i)->samples;
		period += histogram_total(histogram, i)->weight;
	}
	report_add_event_name(&name, histogram);
	line_printf(line, LOOK_PLAIN, "Samples: %" PRIu64 " of event%s '%s'", samples,
		    histogram->events.count > 1 ? "s" : "", buffer_string(&name));
	if (browser->options.table_count > 1)
		line_printf(line, LOOK_PLAIN, " (%zu/%zu)", browser->table + 1, browser->options.table_count);
	add_zoom(&histogram->options.zoom, line);
	if (browser->state.lost_samples)
		line_printf(line, LOOK_BOLD, ", lost: %" PRIu64, browser->state.lost_samples);
	line_printf(line, LOOK_PLAIN, ", Event count (approx.): %" PRIu64, period);
}

static bool is_kernel_itself(const struct profile_frame *place)
{
	return place->binary ? binary_kind(place->binary) == BINARY_KERNEL :
			       place->binary_name && text_starts_with(place->binary_name, "[kernel.");
}

void selection_set_place(struct selection *selection, struct browser *browser,
			 const struct profile_frame *place)
{
	selection->binary = place->binary;
	selection->symbol = place->symbol;
	selection->binary_name = browser_keep(browser, place->binary_name);
	selection->is_kernel = is_kernel_itself(place);
}

static struct selection selection_of(struct view *view)
{
	struct selection selection = { 0 };

	view->operations->select(view, &selection);
	return selection;
}

/* Zooming */

static struct histogram_zoom *begin_zoom(struct browser *browser)
{
	VECTOR_PUSH(&browser->earlier_zooms, browser->options.histogram.zoom);
	return &browser->options.histogram.zoom;
}

static bool is_in_thread(const struct browser *browser)
{
	return browser->options.histogram.zoom.has_tid || browser->options.histogram.zoom.comm;
}

static void toggle_thread(struct browser *browser, const struct selection *selection)
{
	bool enters = !is_in_thread(browser);

	if (enters && !selection->comm)
		return;
	struct histogram_zoom *zoom = begin_zoom(browser);

	zoom->has_tid = enters && selection->has_tid;
	zoom->tid = selection->tid;
	zoom->comm = enters && !selection->has_tid ? selection->comm : NULL;
	browser_rebuild(browser);
}

static void toggle_binary(struct browser *browser, const struct selection *selection)
{
	const char *name = browser->options.histogram.zoom.binary_name ? NULL : selection->binary_name;

	if (name == browser->options.histogram.zoom.binary_name)
		return;
	begin_zoom(browser)->binary_name = name;
	browser_rebuild(browser);
}

static void zoom_into_kernel(struct view *view)
{
	struct browser *browser = view->browser;

	VECTOR_FOR_EACH (row, &browser->snapshot->rows) {
		const struct profile_frame *place = (*row)->place;

		if (is_kernel_itself(place)) {
			begin_zoom(browser)->binary_name = browser_keep(browser, place->binary_name);
			browser_rebuild(browser);
			return;
		}
	}
	browser_say(browser, "No sample fell in the kernel");
}

void view_zoom_out(struct view *view)
{
	struct browser *browser = view->browser;

	if (browser->earlier_zooms.count) {
		browser->options.histogram.zoom =
			browser->earlier_zooms.items[--browser->earlier_zooms.count];
		browser_rebuild(browser);
	} else if (browser->views.count > 1) {
		browser_pop(browser);
	} else {
		browser_say(browser, "Not zoomed in; q quits");
	}
}

static void toggle_side(struct view *view)
{
	struct histogram_zoom *zoom = begin_zoom(view->browser);

	*(view->browser->key == 'K' ? &zoom->hides_kernel : &zoom->hides_user) ^= true;
	browser_rebuild(view->browser);
}

/* The menu */

static void end_browser(struct browser *browser, UNUSED const struct selection *selection)
{
	browser->state.has_ended = true;
}

static void offer(struct list_item *item, void (*act)(struct browser *, const struct selection *),
		  struct selection selection)
{
	item->act = act;
	item->selection = selection;
}

static void offer_zooms(struct browser *browser, struct list_view *menu, struct selection selection)
{
	const char *zoomed_binary = browser->options.histogram.zoom.binary_name;

	if (is_in_thread(browser))
		offer(list_add(menu, "Zoom out of the thread"), toggle_thread, selection);
	else if (selection.has_tid)
		offer(list_add(menu, "Zoom into %s(%d) thread", selection.comm, selection.tid), toggle_thread,
		      selection);
	else if (selection.comm)
		offer(list_add(menu, "Zoom into %s thread", selection.comm), toggle_thread, selection);
	if (zoomed_binary)
		offer(list_add(menu, "Zoom out of %s DSO", zoomed_binary), toggle_binary, selection);
	else if (selection.binary_name)
		offer(list_add(menu, "Zoom into %s DSO",
			       selection.is_kernel ? "the Kernel" : selection.binary_name),
		      toggle_binary, selection);
}

static void offer_scripts(struct list_view *menu, struct selection selection)
{
	if (selection.comm)
		offer(list_add(menu, "Run scripts for samples of thread [%s]", selection.comm), open_scripts,
		      (struct selection){
			      .comm = selection.comm, .has_tid = selection.has_tid, .tid = selection.tid });
	if (selection.symbol)
		offer(list_add(menu, "Run scripts for samples of symbol [%s]",
			       symbol_name(selection.binary, selection.symbol)),
		      open_scripts,
		      (struct selection){ selection.binary, selection.symbol, selection.binary_name });
	list_add(menu, "Run scripts for all samples")->act = open_scripts;
}

void view_open_menu(struct view *view)
{
	struct browser *browser = view->browser;
	struct selection selection = selection_of(view);
	struct list_view *menu = open_list(browser, "Menu");

	if (selection.symbol)
		offer(list_add(menu, "Annotate %s", symbol_name(selection.binary, selection.symbol)),
		      open_annotation, selection);
	offer_zooms(browser, menu, selection);
	if (selection.binary)
		offer(list_add(menu, "Browse map details"), open_symbols, selection);
	if (browser->options.script_command)
		offer_scripts(menu, selection);
	if (browser->options.can_switch_file)
		list_add(menu, "Switch to another data file in PWD")->act = open_files;
	list_add(menu, "Exit")->act = end_browser;
}

/* Keys */

static void act_on_selection(struct view *view)
{
	struct selection selection = selection_of(view);
	uint32_t key = view->browser->key;

	(key == 'a' ? open_annotation :
	 key == 't' ? toggle_thread :
		      toggle_binary)(view->browser, &selection);
}

static void run_scripts(struct view *view)
{
	open_scripts(view->browser, &(struct selection){ 0 });
}

static void switch_file(struct view *view)
{
	open_files(view->browser, NULL);
}

static void switch_table(struct view *view)
{
	struct browser *browser = view->browser;
	size_t count = browser->options.table_count;

	browser->table = (browser->table + (browser->key == PRESS_TAB ? 1 : count - 1)) % count;
	browser->has_chosen_table = true;
	browser_rebuild(browser);
}

static void toggle_frozen(struct view *view)
{
	view->browser->state.is_frozen ^= true;
	if (!view->browser->state.is_frozen)
		browser_refresh(view->browser);
}

static void toggle_forgetting(struct view *view)
{
	struct browser_state *state = &view->browser->state;

	state->forgets_at_once ^= true;
	browser_say(view->browser,
		    state->forgets_at_once ? "Each refresh starts from zero" : "Older samples fade");
}

static bool is_live(const struct view *view)
{
	return view->browser->options.is_live;
}

static bool has_tables(const struct view *view)
{
	return view->browser->options.table_count > 1;
}

static void show_waits(struct view *view)
{
	open_waits(view->browser);
}

static bool has_scripts(const struct view *view)
{
	return view->browser->options.script_command;
}

static bool has_waits(const struct view *view)
{
	return has_scripts(view) &&
	       recording_has_stretches(view->browser->options.histogram.context.recording, STRETCH_BLOCKED);
}

static bool has_files(const struct view *view)
{
	return view->browser->options.can_switch_file;
}

static bool has_recording(const struct view *view)
{
	return view->browser->options.histogram.context.recording;
}

const struct binding profile_bindings[] = {
	{ { 'm' }, "m", "open the menu", view_open_menu },
	{ { 'a' }, "a", "annotate the function", act_on_selection },
	{ { 't' }, "t", "zoom into the thread, or out", act_on_selection },
	{ { 'd' }, "d", "zoom into the DSO, or out", act_on_selection },
	{ { 'k' }, "k", "zoom into the kernel", zoom_into_kernel },
	{ { 'K', 'U' }, "K U", "hide or show the kernel, or user space", toggle_side },
	{ { PRESS_ESCAPE }, "Esc", "undo the last zoom", view_zoom_out },
	{ { PRESS_TAB, PRESS_BACK_TAB },
	  "Tab Shift-Tab",
	  "show the next or the previous event",
	  switch_table,
	  has_tables },
	{ { 'f' }, "f", "freeze the display, or let it go on", toggle_frozen, is_live },
	{ { 'z' }, "z", "start each refresh from zero, or let samples fade", toggle_forgetting, is_live },
	{ { 'i' }, "i", "describe the run and its machine", open_header, has_recording },
	{ { 'r' }, "r", "run a script", run_scripts, has_scripts },
	{ { 'w' }, "w", "what threads waited for", show_waits, has_waits },
	{ { 's' }, "s", "switch to another recording in this folder", switch_file, has_files },
	{ { 0 } },
};
