#include "output/flame/style.h"

#include <math.h>

#include "base/escape.h"
#include "base/text.h"

#define ELLIPSIS "…"

/* A label's colour lies between the two of its kind. */
static const struct {
	const char *name;
	uint32_t from, to;
} kinds[FLAME_KIND_COUNT] = {
	[FLAME_USER] = { "user", 0xf2784b, 0xfcc653 },
	[FLAME_KERNEL] = { "kernel", 0x6faee8, 0xa9d6f2 },
	[FLAME_JIT] = { "JIT", 0x66c285, 0xb9e07c },
	[FLAME_INTERPRETED] = { "interpreted", 0x4fc1b5, 0xa3e3d3 },
	[FLAME_INLINED] = { "inlined", 0xf7c4a5, 0xfbe6b4 },
	[FLAME_UNKNOWN] = { "no symbol", 0xcfc5b8, 0xe2dbd1 },
	[FLAME_THREAD] = { "thread", 0xb4bccb, 0xcdd3de },
	[FLAME_WAITING] = { "waiting", 0xc3a6ea, 0xc3a6ea },
	[FLAME_RUNNABLE] = { "runnable", 0xf0a3c0, 0xf0a3c0 },
};

enum flame_kind flame_kind_of(const struct profile_frame *label)
{
	static const enum flame_kind by_kind[] = {
		[FRAME_KERNEL] = FLAME_KERNEL,		 [FRAME_JIT] = FLAME_JIT,
		[FRAME_INTERPRETED] = FLAME_INTERPRETED, [FRAME_STATE] = FLAME_UNKNOWN,
		[FRAME_THREAD] = FLAME_THREAD,
	};

	/* By name, since folded stacks have no more. */
	if (*label->name == '[' && text_equal(label->name, WAITING_FRAME_NAME))
		return FLAME_WAITING;
	if (*label->name == '[' && text_equal(label->name, RUNNABLE_FRAME_NAME))
		return FLAME_RUNNABLE;
	if (label->kind != FRAME_NATIVE)
		return by_kind[label->kind];
	if (label->is_inlined)
		return FLAME_INLINED;
	return *label->name != '[' ? FLAME_USER : FLAME_UNKNOWN;
}

const char *flame_kind_name(enum flame_kind kind)
{
	return kinds[kind].name;
}

static uint32_t mix(uint32_t first, uint32_t second, uint32_t share)
{
	uint32_t colour = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		uint32_t from = first >> shift & 0xff, to = second >> shift & 0xff;

		colour |= (from * (0xff - share) + to * share) / 0xff << shift;
	}
	return colour;
}

static uint32_t blend(enum flame_kind kind, uint32_t share)
{
	return mix(kinds[kind].from, kinds[kind].to, share);
}

uint32_t flame_change_colour(double strength)
{
	return mix(0xe8e5e0, strength > 0 ? 0xf2634b : 0x4f9ce8, (uint32_t)(0xff * fmin(fabs(strength), 1)));
}

uint32_t flame_colour(const struct profile_frame *label)
{
	return blend(flame_kind_of(label), hash_bytes(0, label->name, strlen(label->name)) >> 56);
}

uint32_t flame_kind_colour(enum flame_kind kind)
{
	return blend(kind, 0x60);
}

/* The bracket that closes the one at `open`, or NULL. */
static const char *find_closing(const char *open)
{
	char closing = *open == '<' ? '>' : ')';
	size_t depth = 0;

	for (const char *at = open; *at; at++) {
		depth += *at == *open;
		if (*at == closing && at[-1] != '-' && !--depth)
			return at;
	}
	return NULL;
}

/* Not for "operator<", Java's ".<init>" or Rust's "<T as Trait>::f", where the brackets hold the name. */
static bool opens_arguments(const char *name, const char *at)
{
	size_t length = (size_t)(at - name), keyword = strlen("operator");

	return (*at == '<' || (*at == '(' && at[1] != ')')) && length && !strchr(" .:<", at[-1]) &&
	       !(length >= keyword && text_starts_with(at - keyword, "operator"));
}

static void add_brief_name(const char *name, struct buffer *out)
{
	for (const char *at = name; *at; at++) {
		size_t plain = strcspn(at, "<(");

		buffer_add(out, at, plain);
		if (!*(at += plain))
			return;
		buffer_add_char(out, *at);
		if (!opens_arguments(name, at))
			continue;
		const char *close = find_closing(at);

		buffer_add_string(out, close ? ELLIPSIS : at + 1);
		if (!close)
			return;
		at = close - 1;
	}
}

static const char *without_qualifiers(const char *name, enum flame_kind kind)
{
	/* Java's are joined by dots. A name from V8 has its file there, and ends in a line number. */
	bool has_dots = kind == FLAME_JIT && *name != '[' && !strstr(name, ".js") && !strstr(name, " node:");
	const char *last = name;

	for (const char *at = name; *at; at++)
		if (at[1] && at > name && ((*at == ':' && at[-1] == ':') || (has_dots && *at == '.')))
			last = at + 1;
	return last;
}

struct flame_caption flame_caption_of(const struct profile_frame *label, struct buffer *room)
{
	room->size = 0;
	add_brief_name(label->name, room);
	const char *brief = buffer_string(room);

	return (struct flame_caption){ label->name, brief, without_qualifiers(brief, flame_kind_of(label)) };
}

/* Moves past one character and returns its columns. From the CJK blocks on, most are wide. */
static size_t step(const char **text)
{
	uint32_t code_point = 0;

	*text += **text & 0x80 ? utf8_decode(*text, strnlen(*text, 4), &code_point) ?: 1 : 1;
	return code_point >= 0x2e80 ? 2 : 1;
}

/* The end of as much of the text as fits. */
static const char *fitting_end(const char *text, size_t columns)
{
	for (const char *next = text; *text; text = next) {
		size_t width = step(&next);

		if (width > columns)
			break;
		columns -= width;
	}
	return text;
}

/* The start of as much of the text's end as fits. */
static const char *fitting_start(const char *text, size_t columns)
{
	size_t width = 0;

	/* No character has more than four bytes. */
	text += strlen(text) - MINIMUM(strlen(text), 4 * (columns + 1));
	for (const char *next = text; *next;)
		width += step(&next);
	while (width > columns)
		width -= step(&text);
	return text;
}

static bool fits(const char *text, size_t columns)
{
	/* No character has more columns than bytes. */
	return strnlen(text, columns + 1) <= columns || !*fitting_end(text, columns);
}

void flame_text_fit(const char *text, size_t columns, struct buffer *out)
{
	if (fits(text, columns)) {
		buffer_add_string(out, text);
	} else if (columns) {
		buffer_add(out, text, (size_t)(fitting_end(text, columns - 1) - text));
		buffer_add_string(out, ELLIPSIS);
	}
}

void flame_caption_fit(const struct flame_caption *caption, size_t columns, struct buffer *out)
{
	const char *text = fits(caption->name, columns) ? caption->name : caption->brief;

	if (fits(text, columns)) {
		buffer_add_string(out, text);
	} else if (columns && fits(caption->unqualified, columns - 1)) {
		text = fitting_start(text, columns - 1);
		buffer_add_string(out, ELLIPSIS);
		buffer_add_string(out, text);
	} else {
		flame_text_fit(caption->unqualified, columns, out);
	}
}
