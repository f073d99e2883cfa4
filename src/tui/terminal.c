#include "tui/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "tui/curses.h"
#include "tui/rescue.h"

enum { ESCAPE_MILLISECONDS = 50, CONTROL_L = 12, DELETE = 0x7f };
enum { PAIR_HOT = 1, PAIR_WARM, PAIR_SOURCE, FIRST_BOX_PAIR = 16 };
enum { BASIC_COLOURS = 8, MANY_COLOURS = 256, FIRST_CUBE_COLOUR = 16, CUBE_COLOURS = 216 };

static const int awaited_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGTSTP, SIGWINCH };

struct terminal {
	struct curses curses;
	FILE *keyboard;
	int signals;
	sigset_t earlier_mask;
	struct buffer reset;
	bool wants_colour;

	/* While it is entered. */
	SCREEN *session;
	WINDOW *window;
	locale_t locale;
	int colours;
};

static const char *capability(const struct curses *curses, const char *name)
{
	const char *text = curses->tigetstr(name);

	return text && (intptr_t)text != -1 ? text : "";
}

/* Leaves out terminfo's delays, such as $<2>. */
static void add_without_delays(struct buffer *out, const char *text)
{
	for (const char *delay; (delay = strstr(text, "$<")) && strchr(delay, '>');
	     text = strchr(delay, '>') + 1)
		buffer_add(out, text, (size_t)(delay - text));
	buffer_add_string(out, text);
}

static struct error *read_description(struct terminal *terminal)
{
	static const char *const resets[] = { "sgr0", "op", "rmkx", "cnorm", "rmcup" };
	const struct curses *curses = &terminal->curses;
	const char *name = getenv("TERM") ?: "";
	int status;

	if (curses->setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return error_create("the terminal type '%s' is not known; set TERM, such as to xterm", name);
	bool can_move = *capability(curses, "cup");

	for (size_t i = 0; i < COUNT_OF(resets); i++)
		add_without_delays(&terminal->reset, capability(curses, resets[i]));
	curses->del_curterm(*curses->cur_term);
	return can_move ? NULL :
			  error_create("a terminal of type '%s' cannot show the browser; set TERM", name);
}

/* Standard input may be the recording. */
static struct error *open_keyboard(struct terminal *terminal)
{
	int descriptor = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
						open("/dev/tty", O_RDONLY | O_CLOEXEC);

	terminal->keyboard = descriptor < 0 ? NULL : fdopen(descriptor, "r");
	return terminal->keyboard ? NULL : error_system(errno, "cannot read keys from /dev/tty");
}

static struct error *await_signals(struct terminal *terminal)
{
	struct sigaction action;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(awaited_signals); i++)
		if (!sigaction(awaited_signals[i], NULL, &action) &&
		    (action.sa_handler != SIG_IGN || awaited_signals[i] == SIGWINCH))
			sigaddset(&set, awaited_signals[i]);
	terminal->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (terminal->signals < 0)
		return error_system(errno, "cannot wait for signals");
	pthread_sigmask(SIG_BLOCK, &set, &terminal->earlier_mask);
	return NULL;
}

struct error *terminal_create(bool has_colour, struct terminal **out)
{
	if (!isatty(STDOUT_FILENO))
		return error_create("standard output is not a terminal");
	struct terminal *terminal = NEW(struct terminal);

	terminal->signals = -1;
	terminal->wants_colour = has_colour;
	struct error *error = curses_load(&terminal->curses)	 ?:
				      read_description(terminal) ?:
				      open_keyboard(terminal)	 ?:
								   await_signals(terminal);

	if (error)
		terminal_destroy(terminal);
	else
		*out = terminal;
	return error;
}

void terminal_destroy(struct terminal *terminal)
{
	if (!terminal)
		return;
	terminal_leave(terminal);
	if (terminal->keyboard)
		fclose(terminal->keyboard);
	if (terminal->signals >= 0)
		pthread_sigmask(SIG_SETMASK, &terminal->earlier_mask, NULL);
	descriptor_close(&terminal->signals);
	buffer_deinit(&terminal->reset);
	free(terminal);
}

static void start_colours(struct terminal *terminal)
{
	const struct curses *curses = &terminal->curses;
	int colours = curses->tigetnum("colors");

	if (!terminal->wants_colour || colours < BASIC_COLOURS || curses->start_color() != OK)
		return;
	short background = curses->use_default_colors() == OK ? -1 : COLOR_BLACK;
	bool has_cube = colours == MANY_COLOURS;

	terminal->colours = has_cube ? MANY_COLOURS : BASIC_COLOURS;
	curses->init_pair(PAIR_HOT, COLOR_RED, background);
	curses->init_pair(PAIR_WARM, COLOR_GREEN, background);
	curses->init_pair(PAIR_SOURCE, COLOR_CYAN, background);
	for (int i = 0; i < (has_cube ? CUBE_COLOURS : BASIC_COLOURS); i++)
		curses->init_pair((short)(FIRST_BOX_PAIR + i), has_cube ? FIRST_CUBE_COLOUR : COLOR_BLACK,
				  (short)(has_cube ? FIRST_CUBE_COLOUR + i : i));
}

/* ncurses takes the signals that have no handler, and would keep them after it has ended. */
static SCREEN *start_session(struct terminal *terminal)
{
	struct sigaction earlier[COUNT_OF(awaited_signals)];

	for (size_t i = 0; i < COUNT_OF(awaited_signals); i++)
		sigaction(awaited_signals[i], NULL, &earlier[i]);
	SCREEN *session = terminal->curses.newterm(NULL, stdout, terminal->keyboard);

	for (size_t i = 0; i < COUNT_OF(awaited_signals); i++)
		if (earlier[i].sa_handler == SIG_DFL)
			signal(awaited_signals[i], SIG_DFL);
	return session;
}

struct error *terminal_enter(struct terminal *terminal)
{
	const struct curses *curses = &terminal->curses;

	/* For this thread alone: the others go on reading names as bytes. */
	terminal->locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
	if (terminal->locale)
		uselocale(terminal->locale);
	rescue_begin(STDOUT_FILENO, buffer_string(&terminal->reset));
	terminal->session = start_session(terminal);
	if (!terminal->session) {
		rescue_end();
		return error_create("cannot set up the terminal; use --stdio");
	}
	terminal->window = *curses->stdscr;
	curses->cbreak();
	curses->noecho();
	curses->keypad(terminal->window, true);
	curses->nodelay(terminal->window, true);
	curses->set_escdelay(ESCAPE_MILLISECONDS);
	curses->curs_set(0);
	start_colours(terminal);
	return NULL;
}

void terminal_leave(struct terminal *terminal)
{
	if (terminal->session) {
		terminal->curses.endwin();
		terminal->curses.delscreen(TAKE(terminal->session));
		rescue_end();
	}
	if (terminal->locale) {
		uselocale(LC_GLOBAL_LOCALE);
		freelocale(TAKE(terminal->locale));
	}
}

void terminal_measure(const struct terminal *terminal, struct screen *screen)
{
	screen->width = (size_t)terminal->curses.getmaxx(terminal->window);
	screen->height = (size_t)terminal->curses.getmaxy(terminal->window);
}

/* The cube's levels are 0, 95, 135, 175, 215 and 255. */
static uint32_t cube_level(uint32_t value)
{
	return value < 48 ? 0 : value < 115 ? 1 : (value - 35) / 40;
}

static short box_pair(const struct terminal *terminal, uint32_t colour)
{
	uint32_t red = colour >> 16 & 0xff, green = colour >> 8 & 0xff, blue = colour & 0xff;
	uint32_t middle = (MAXIMUM(red, MAXIMUM(green, blue)) + MINIMUM(red, MINIMUM(green, blue))) / 2;

	if (terminal->colours == MANY_COLOURS)
		return (short)(FIRST_BOX_PAIR + 36 * cube_level(red) + 6 * cube_level(green) +
			       cube_level(blue));
	return (short)(FIRST_BOX_PAIR + ((red >= middle) | (green >= middle) << 1 | (blue >= middle) << 2));
}

static short pair_of(const struct terminal *terminal, uint32_t look)
{
	if (!terminal->colours || look & LOOK_REVERSED)
		return 0;
	if (look & LOOK_BOX)
		return box_pair(terminal, look);
	return (short)(look & LOOK_HOT	  ? PAIR_HOT :
		       look & LOOK_WARM	  ? PAIR_WARM :
		       look & LOOK_SOURCE ? PAIR_SOURCE :
					    0);
}

static void show_glyph(struct terminal *terminal, const struct glyph *glyph)
{
	const wchar_t characters[] = { (wchar_t)glyph->character, (wchar_t)glyph->mark, 0 };
	attr_t attributes =
		(glyph->look & LOOK_BOLD ? A_BOLD : 0) | (glyph->look & LOOK_REVERSED ? A_REVERSE : 0);
	cchar_t cell;

	if (glyph->character && terminal->curses.setcchar(&cell, characters, attributes,
							  pair_of(terminal, glyph->look), NULL) == OK)
		terminal->curses.wadd_wch(terminal->window, &cell);
}

void terminal_show(struct terminal *terminal, const struct screen *screen)
{
	terminal->curses.werase(terminal->window);
	for (size_t row = 0; row < screen->lines.count; row++) {
		terminal->curses.wmove(terminal->window, (int)row, 0);
		VECTOR_FOR_EACH (glyph, &screen->lines.items[row])
			show_glyph(terminal, glyph);
	}
	terminal->curses.wrefresh(terminal->window);
}

uint32_t terminal_take_key(struct terminal *terminal)
{
	static const struct {
		wint_t code;
		uint32_t key;
	} named[] = {
		{ KEY_UP, PRESS_UP },	    { KEY_DOWN, PRESS_DOWN },	  { KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT }, { KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },   { KEY_END, PRESS_END },	  { KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_ENTER, PRESS_ENTER }, { KEY_F(1), PRESS_F1 },	  { KEY_BACKSPACE, PRESS_BACKSPACE },
	};
	wint_t code;

	for (int kind; (kind = terminal->curses.wget_wch(terminal->window, &code)) != ERR;) {
		if (kind == OK && code == CONTROL_L)
			terminal->curses.clearok(terminal->window, true);
		if (kind == OK && code)
			return code == DELETE || code == '\b' ? PRESS_BACKSPACE :
			       code == '\r'		      ? PRESS_ENTER :
								code;
		for (size_t i = 0; i < COUNT_OF(named); i++)
			if (named[i].code == code)
				return named[i].key;
	}
	return PRESS_NOTHING;
}

static void follow_size(struct terminal *terminal)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		terminal->curses.resize_term(size.ws_row, size.ws_col);
	terminal->curses.clearok(terminal->window, true);
}

static void suspend(struct terminal *terminal)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	terminal->curses.endwin();
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	terminal->curses.wrefresh(terminal->window);
}

int terminal_wait(struct terminal *terminal, int descriptor, int milliseconds)
{
	struct pollfd waits[] = { { fileno(terminal->keyboard), POLLIN },
				  { terminal->signals, POLLIN },
				  { descriptor, POLLIN } };
	struct signalfd_siginfo details;
	int ending = 0;

	poll(waits, COUNT_OF(waits), milliseconds);
	while (read(terminal->signals, &details, sizeof(details)) == sizeof(details)) {
		if (details.ssi_signo == SIGTSTP)
			suspend(terminal);
		if (details.ssi_signo == SIGTSTP || details.ssi_signo == SIGWINCH)
			follow_size(terminal);
		else
			ending = (int)details.ssi_signo;
	}
	return !ending && waits[0].revents & (POLLHUP | POLLERR | POLLNVAL) ? SIGHUP : ending;
}
