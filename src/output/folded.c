#include "output/folded.h"

#include "base/pieces.h"
#include "profile/call_tree.h"
#include "profile/events.h"

enum { LINES_IN_A_PIECE = 256 };

struct folder {
	const struct profile *profile;
	const struct folded_style *style;
	uint32_t event;
	struct string_pool pool;
	struct buffer raw, word;
	VECTOR(const struct call_node *) lines;
};

static const char *take_word(struct folder *folder)
{
	const char *word = string_pool_add_string(&folder->pool, buffer_string(&folder->word));

	folder->word.size = 0;
	return word;
}

static void add_id(struct buffer *out, char separator, int32_t id)
{
	buffer_add_char(out, separator);
	if (id == PROFILE_NO_ID)
		buffer_add_char(out, '?');
	else
		buffer_add_signed(out, id, 0);
}

static const char *thread_word(struct folder *folder, const struct profile_thread *thread)
{
	const struct folded_style *style = folder->style;

	if (!thread->comm && !style->show_pid && !style->show_tid)
		return NULL;
	const char *comm = thread->comm ? thread->comm + strspn(thread->comm, " ") : "?";
	size_t length = strlen(comm);

	/* Text cannot tell blanks around the name from padding. */
	while (length && comm[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < length; i++)
		buffer_add_char(&folder->word, comm[i] == ';'		? ':' :
					       strchr(" \n\r", comm[i]) ? '_' :
									  comm[i]);
	if (style->show_pid || style->show_tid)
		add_id(&folder->word, '-', thread->pid);
	if (style->show_tid)
		add_id(&folder->word, '/', thread->tid);
	return take_word(folder);
}

/* What may follow a parameter list, and goes with it: C++'s qualifiers, or the JVM's code for the result. */
static const char *skip_qualifiers(const char *at)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &", " noexcept" };
	const char *type = at + strspn(at, "[");

	if (*type == 'L' ? text_ends_with(type, ";") : *type && !type[1] && strchr("VZBCSIJFD", *type))
		return at + strlen(at);
	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		at += text_starts_with(at, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
	return at;
}

/*
 * Where the function's own parameter list begins, or NULL; `rest` is what follows it. Brackets within the name
 * are none: "Codec<(Mode)0>::pack", "net.(*Conn).Read", "f(int)::{lambda()#1}::operator()".
 */
static const char *find_parameters(const char *name, const char **rest)
{
	const char *close = strrchr(name, ')'), *open = close;

	for (size_t depth = 1; open && depth; depth += (*open == ')') - (*open == '('))
		if (open-- == name)
			return NULL;
	if (!open || open == name || strchr(" .", open[-1]))
		return NULL;
	*rest = skip_qualifiers(close + 1);
	bool ends_name = !**rest || strchr("@[", **rest) || text_starts_with(*rest, " [");
	size_t keyword = strlen("operator");
	bool is_operator = close == open + 1 && (size_t)(open - name) >= keyword &&
			   text_starts_with(open - keyword, "operator");

	return ends_name && !is_operator ? open : NULL;
}

static void add_without_separators(struct buffer *out, const char *text, const char *end)
{
	for (; text < end; text++)
		if (*text != '"' && *text != '\'')
			buffer_add_char(out, *text == ';'		    ? ':' :
					     *text == '\n' || *text == '\r' ? ' ' :
									      *text);
}

static void add_tidy_name(struct buffer *out, const char *name, bool is_java)
{
	const char *end = name + strlen(name), *rest, *parameters = find_parameters(name, &rest);

	/* The JVM writes a class as "Ljava/lang/Thread;". */
	if (is_java && *name == 'L' && memchr(name, '/', (size_t)((parameters ?: end) - name)))
		name++;
	add_without_separators(out, name, parameters ?: end);
	if (parameters)
		add_without_separators(out, rest, end);
}

static void add_source_line(struct buffer *out, const char *line)
{
	if (!line)
		return;
	buffer_add_char(out, ':');
	for (; *line; line++)
		buffer_add_char(out, strchr(";\n\r", *line) ? '_' : *line);
}

static const char *mark_of(const struct folder *folder, const struct profile_frame *frame)
{
	bool keeps_marks = folder->style->is_refolded;
	/* The kernel provides the vDSO, and the format has always marked it so. */
	bool is_kernel = frame->kind == FRAME_KERNEL ||
			 (frame->binary_path && text_starts_with(frame->binary_path, "[vdso"));

	if (is_kernel && (keeps_marks || folder->style->mark_kernel))
		return "_[k]";
	if (frame->kind == FRAME_JIT && (keeps_marks || folder->style->mark_jit))
		return "_[j]";
	return keeps_marks && frame->is_inlined ? "_[i]" : "";
}

static const char *frame_word(struct folder *folder, const struct profile_frame *frame, bool is_java)
{
	folder->raw.size = 0;
	frame_describe(frame, folder->style->shows_addresses, &folder->raw);
	if (folder->style->is_refolded)
		buffer_add(&folder->word, folder->raw.data, folder->raw.size);
	else
		add_tidy_name(&folder->word, buffer_string(&folder->raw), is_java);
	add_source_line(&folder->word, frame->source_line);
	buffer_add_string(&folder->word, mark_of(folder, frame));
	return take_word(folder);
}

/*
 * Returns the labels of the frames, of the same under a JVM's threads, and of the threads. A label is a word's
 * place in byte order, and the pool's list is then in that order.
 */
static uint32_t *make_labels(struct folder *folder)
{
	const struct profile *profile = folder->profile;
	size_t frames = profile->frames.count, count = 2 * frames + profile->threads.count;
	AUTO_FREE const char **words = NEW_ARRAY(const char *, count);
	uint32_t *labels = NEW_ARRAY(uint32_t, count);
	AUTO_RENUMBERING places = { 0 };

	for (size_t i = 0; i < frames; i++) {
		words[i] = frame_word(folder, profile->frames.items[i], false);
		words[frames + i] =
			*words[i] == 'L' ? frame_word(folder, profile->frames.items[i], true) : words[i];
	}
	for (size_t i = 0; i < profile->threads.count; i++)
		words[2 * frames + i] = thread_word(folder, &profile->threads.items[i]);
	string_list_sort(
		&(struct string_list){ (char **)folder->pool.strings.items, folder->pool.strings.count });
	VECTOR_FOR_EACH (word, &folder->pool.strings)
		renumber(&places, pooled_number(*word));
	for (size_t i = 0; i < count; i++)
		labels[i] = words[i] ? renumbered(&places, pooled_number(words[i])) : ROW_HAS_NO_HEAD;
	return labels;
}

static void build_tree(struct call_tree *tree, const struct folder *folder, const uint32_t *labels,
		       bool of_java)
{
	const struct profile *profile = folder->profile;
	AUTO_FREE uint32_t *heads = NEW_ARRAY(uint32_t, profile->rows.count);

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = profile->rows.items[i];
		bool is_java = text_starts_with(row_thread(profile, row)->comm ?: "", "java");

		heads[i] = is_java == of_java && row_is_of(profile, row, folder->event) ?
				   labels[2 * profile->frames.count + row->thread] :
				   ROW_LEFT_OUT;
	}
	call_tree_init(tree, profile,
		       &(struct call_tree_plan){ labels + of_java * profile->frames.count, heads,
						 (uint32_t)folder->pool.strings.count });
}

static const char *word_of(const struct folder *folder, const struct call_node *node)
{
	return folder->pool.strings.items[node->label];
}

/* A node's own line, or all those below it. */
struct visit {
	const struct call_node *node;
	bool goes_below;
};

struct visits {
	struct visit *items;
	size_t count, capacity;
};

/* By the bytes of the lines, the last first: "f" < "f.cold" < "f;g". */
static int compare_visits(const void *left, const void *right, void *folder)
{
	const struct visit *a = right, *b = left;
	const unsigned char *one = (const void *)word_of(folder, a->node),
			    *other = (const void *)word_of(folder, b->node);

	for (; *one && *one == *other; one++)
		other++;
	return (*one ?: ';' * a->goes_below) - (*other ?: ';' * b->goes_below);
}

static void add_visits(struct visits *pending, const struct call_node *parent)
{
	CALL_NODE_FOR_EACH_CHILD (node, parent) {
		if (node->self.samples || node->self.weight)
			VECTOR_PUSH(pending, (struct visit){ node, false });
		if (node->size > 1)
			VECTOR_PUSH(pending, (struct visit){ node, true });
	}
}

static void list_lines(struct folder *folder, const struct call_node *root, const struct call_node *java_root)
{
	struct visits pending = { 0 };
	size_t sorted = 0;

	if (root->self.samples || root->self.weight)
		VECTOR_PUSH(&folder->lines, root);
	add_visits(&pending, root);
	add_visits(&pending, java_root);
	while (pending.count) {
		if (pending.count > sorted + 1)
			qsort_r(pending.items + sorted, pending.count - sorted, sizeof(struct visit),
				compare_visits, folder);
		struct visit visit = pending.items[sorted = --pending.count];

		if (visit.goes_below)
			add_visits(&pending, visit.node);
		else
			VECTOR_PUSH(&folder->lines, visit.node);
	}
	VECTOR_DEINIT(&pending);
}

static struct error *write_piece(void *context, struct piece *piece)
{
	const struct folder *folder = context;
	size_t first = piece->index * LINES_IN_A_PIECE;
	AUTO_NUMBERS path = { 0 };

	for (size_t i = first; i < MINIMUM(first + LINES_IN_A_PIECE, folder->lines.count); i++) {
		for (const struct call_node *node = folder->lines.items[i]; node->up; node -= node->up)
			VECTOR_PUSH(&path, node->label);
		while (path.count) {
			const char *word = folder->pool.strings.items[path.items[--path.count]];

			buffer_add(&piece->text, word, pooled_length(word));
			buffer_add_repeated(&piece->text, ';', path.count > 0);
			TRY(piece_flush_if_full(piece));
		}
		buffer_add_char(&piece->text, ' ');
		event_add_weight(&folder->profile->events.items[folder->event],
				 folder->lines.items[i]->self.weight, &piece->text);
		buffer_add_char(&piece->text, '\n');
	}
	return NULL;
}

struct error *folded_write(const struct profile *profile, uint32_t event, const struct folded_style *style,
			   unsigned jobs, struct sink *sink)
{
	struct folder folder = { profile, style, event };
	AUTO_FREE uint32_t *labels = make_labels(&folder);
	AUTO_CALL_TREE tree, java_tree;

	build_tree(&tree, &folder, labels, false);
	build_tree(&java_tree, &folder, labels, true);
	list_lines(&folder, tree.nodes.items, java_tree.nodes.items);
	struct error *error =
		pieces_write(jobs, ALIGN_UP(folder.lines.count, LINES_IN_A_PIECE) / LINES_IN_A_PIECE,
			     write_piece, &folder, sink);

	string_pool_deinit(&folder.pool);
	buffer_deinit(&folder.raw);
	buffer_deinit(&folder.word);
	VECTOR_DEINIT(&folder.lines);
	return error;
}
