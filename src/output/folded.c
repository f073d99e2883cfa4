#include "output/folded.h"

#include "base/text.h"

/* A line is sorted as a list of words, since its text can be many times larger. */
struct line {
	const char *thread; /* or NULL */
	const char *const *words; /* by frame number */
	const struct profile_stack *stack;
	struct tally tally;
};

struct folder {
	const struct profile *profile;
	const struct folded_style *style;
	struct string_pool pool;
	struct buffer raw, word;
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

/* Where the arguments begin, or the end. Go's "net.(*Conn).Read" and anonymous namespaces have none. */
static const char *find_arguments(const char *name)
{
	const char *at = strchrnul(name, '(');

	while (*at && (at == name || text_starts_with(at, "(anonymous namespace)") ||
		       (at[-1] == '.' && strstr(at, ")."))))
		at = strchrnul(at + 1, '(');
	return at;
}

static void add_tidy_name(struct buffer *out, const char *name, bool is_java)
{
	const char *end = find_arguments(name);

	/* The JVM writes a class as "Ljava/lang/Thread;". */
	if (is_java && *name == 'L' && memchr(name, '/', (size_t)(end - name)))
		name++;
	for (; name < end; name++)
		if (*name != '"' && *name != '\'')
			buffer_add_char(out, *name == ';'		    ? ':' :
					     *name == '\n' || *name == '\r' ? ' ' :
									      *name);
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
	bool keeps_marks = folder->profile->is_from_folded;
	/* The kernel provides the vDSO, and the format has always marked it so. */
	bool is_kernel =
		frame->kind == CODE_KERNEL || (frame->binary && text_starts_with(frame->binary, "[vdso"));

	if (is_kernel && (keeps_marks || folder->style->mark_kernel))
		return "_[k]";
	if (frame->kind == CODE_JIT && (keeps_marks || folder->style->mark_jit))
		return "_[j]";
	return keeps_marks && frame->is_inlined ? "_[i]" : "";
}

static const char **frame_words(struct folder *folder, bool is_java)
{
	const struct profile *profile = folder->profile;
	const char **words = NEW_ARRAY(const char *, profile->frames.count);

	for (size_t i = 0; i < profile->frames.count; i++) {
		folder->raw.size = 0;
		profile_describe_frame(profile, profile->frames.items[i], &folder->raw);
		if (profile->is_from_folded)
			buffer_add(&folder->word, folder->raw.data, folder->raw.size);
		else
			add_tidy_name(&folder->word, buffer_string(&folder->raw), is_java);
		add_source_line(&folder->word, profile->frames.items[i]->source_line);
		buffer_add_string(&folder->word, mark_of(folder, profile->frames.items[i]));
		words[i] = take_word(folder);
	}
	return words;
}

static size_t word_count(const struct line *line)
{
	return line->stack->depth + !!line->thread;
}

static const char *word_at(const struct line *line, size_t index)
{
	if (line->thread && !index--)
		return line->thread;
	return line->words[line->stack->frames[index]->number];
}

/* The byte of the line's text at a place within a word or just after it. */
static int byte_at(const struct line *line, size_t index, size_t offset)
{
	return (unsigned char)word_at(line, index)[offset] ?: index + 1 < word_count(line) ? ';' : 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	for (size_t i = 0; i < word_count(a) && i < word_count(b); i++) {
		const char *word = word_at(a, i), *other = word_at(b, i);
		size_t same = 0;

		if (word == other)
			continue;
		while (word[same] == other[same])
			same++;
		return byte_at(a, i, same) - byte_at(b, i, same);
	}
	return COMPARE(word_count(a), word_count(b));
}

static struct error *write_lines(struct line *lines, size_t count, struct sink *sink)
{
	AUTO_BUFFER text = { 0 };

	qsort(lines, count, sizeof(*lines), compare_lines);
	for (struct line *line = lines; line < lines + count; line++) {
		if (line + 1 < lines + count && !compare_lines(line, line + 1)) {
			tally_add(&line[1].tally, line->tally);
			continue;
		}
		for (size_t i = 0; i < word_count(line); i++) {
			if (i)
				buffer_add_char(&text, ';');
			buffer_add(&text, word_at(line, i), pooled_length(word_at(line, i)));
			TRY(sink_flush_if_full(sink, &text));
		}
		buffer_add_char(&text, ' ');
		buffer_add_unsigned(&text, line->tally.weight, 0);
		buffer_add_char(&text, '\n');
	}
	return sink_flush(sink, &text);
}

struct error *folded_write(const struct profile *profile, const struct profile_event *event,
			   const struct folded_style *style, struct sink *sink)
{
	struct folder folder = { .profile = profile, .style = style };
	AUTO_FREE struct line *lines = NEW_ARRAY(struct line, profile->entries.count);
	AUTO_FREE const char **words = frame_words(&folder, false);
	AUTO_FREE const char **java_words = frame_words(&folder, true);
	size_t count = 0;

	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = profile->entries.items[i];
		bool is_java = entry->thread->comm && text_starts_with(entry->thread->comm, "java");

		if (entry->event == event)
			lines[count++] =
				(struct line){ thread_word(&folder, entry->thread),
					       is_java ? java_words : words, entry->stack, entry->tally };
	}
	struct error *error = write_lines(lines, count, sink);

	string_pool_deinit(&folder.pool);
	buffer_deinit(&folder.raw);
	buffer_deinit(&folder.word);
	return error;
}
