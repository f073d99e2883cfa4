#include "output/report/task_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/escape.h"

/* A long line of forks would otherwise make the text grow with the square of its length. */
enum { MOST_INDENT = 256, MAPPING_INDENT = 32 };

static void end_with_name(struct buffer *out, const char *name)
{
	escape_terminal(out, name, strlen(name));
	buffer_add_char(out, '\n');
}

static void add_mappings(struct buffer *out, const struct task_tree *tree, const struct address_space *space,
			 size_t indent)
{
	for (const struct mapping *mapping = address_space_next(space, 0); mapping;
	     mapping = address_space_next(space, mapping->end)) {
		uint32_t rights = mapping->protection;

		buffer_add_repeated(out, ' ', MAPPING_INDENT + indent);
		buffer_printf(out, "%" PRIx64 "-%" PRIx64 " %c%c%c%c %08" PRIx64 " %" PRIu64 " ",
			      mapping->start, mapping->end, rights & PROT_READ ? 'r' : '-',
			      rights & PROT_WRITE ? 'w' : '-', rights & PROT_EXEC ? 'x' : '-',
			      mapping->flags & MAP_SHARED ? 's' : 'p', mapping->page_offset,
			      task_tree_inode(tree, mapping));
		end_with_name(out, binary_name(mapping->binary));
	}
}

struct error *task_text_write(const struct task_tree *tree, bool with_mappings, struct sink *sink)
{
	struct task_list tasks = { 0 };
	struct error *error = NULL;
	AUTO_BUFFER out = { 0 };

	task_tree_list(tree, &tasks);
	buffer_add_string(&out, "#      pid      tid     ppid  comm\n");
	for (const struct task *task = tasks.items; !error && task < tasks.items + tasks.count; task++) {
		size_t indent = MINIMUM(task->depth, (size_t)MOST_INDENT);

		buffer_printf(&out, "  %8d %8d %8d |", task->thread->pid, task->thread->tid,
			      task->parent_tid);
		buffer_add_repeated(&out, ' ', indent);
		end_with_name(&out, task->thread->comm);
		if (with_mappings)
			add_mappings(&out, tree, task->thread->process->space, indent);
		error = sink_flush_if_full(sink, &out);
	}
	VECTOR_DEINIT(&tasks);
	return error ?: sink_flush(sink, &out);
}
