#include "profile/flame_tree.h"

#include "base/parallel.h"
#include "symbols/demangle.h"

static const char *name_of_frame(struct flame_tree *tree, const struct profile_frame *frame,
				 struct flame_choice choice)
{
	AUTO_FREE char *fortran = !choice.keeps_mangled_names && frame->name && frame->kind == FRAME_NATIVE ?
					  demangle_fortran(frame->name) :
					  NULL;
	const char *name = fortran ? arena_copy_string(&tree->arena, fortran) : frame->name;
	AUTO_BUFFER description = { 0 };

	if (!name && frame->binary_path && *frame->binary_path == '[')
		name = frame->binary_path;
	if (!name) {
		frame_describe(frame, false, &description);
		name = arena_copy_text(&tree->arena, description.data, description.size);
	}
	return choice.joins_clones ? arena_copy_text(&tree->arena, name, length_without_clone_suffix(name)) :
				     name;
}

static const struct profile_frame *label_of_frame(struct flame_tree *tree, const struct profile_frame *frame,
						  struct flame_choice choice)
{
	struct profile_frame label = *frame;

	label.name = name_of_frame(tree, frame, choice);
	label.is_inlined &= frame->kind == FRAME_NATIVE;
	return label.name == frame->name && label.is_inlined == frame->is_inlined ?
		       frame :
		       arena_copy(&tree->arena, &label, sizeof(label));
}

static const struct profile_frame *label_of_thread(struct flame_tree *tree, const char *comm, size_t number)
{
	struct profile_frame label = { comm ?: "all", .kind = FRAME_THREAD, .number = (uint32_t)number };

	return arena_copy(&tree->arena, &label, sizeof(label));
}

static int compare_labels(const struct profile_frame *a, const struct profile_frame *b)
{
	return name_compare(a->name, b->name)			      ?:
		       strcmp(flame_binary_of(a), flame_binary_of(b)) ?:
		       COMPARE(a->kind, b->kind)		      ?:
									a->is_inlined - b->is_inlined;
}

static int compare_for_sorting(const void *left, const void *right, UNUSED void *context)
{
	const struct profile_frame *a = *(const struct profile_frame *const *)left;
	const struct profile_frame *b = *(const struct profile_frame *const *)right;

	return compare_labels(a, b) ?: COMPARE(a->number, b->number);
}

/* `frame_labels` goes on with those of the threads, and then the root's. */
static void make_labels(struct flame_tree *tree, const struct profile *profile, struct flame_choice choice)
{
	size_t count = profile->frames.count + profile->threads.count + 1;

	VECTOR_RESERVE(&tree->labels, count);
	VECTOR_FOR_EACH (frame, &profile->frames)
		VECTOR_PUSH(&tree->labels, label_of_frame(tree, *frame, choice));
	VECTOR_FOR_EACH (thread, &profile->threads)
		VECTOR_PUSH(&tree->labels, label_of_thread(tree, thread->comm, tree->labels.count));
	VECTOR_PUSH(&tree->labels, label_of_thread(tree, NULL, tree->labels.count));
	parallel_sort(profile->jobs, tree->labels.items, count, sizeof(void *), compare_for_sorting, NULL);
	tree->frame_labels = NEW_ARRAY(uint32_t, count);
	tree->labels.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct profile_frame *label = tree->labels.items[i];

		if (!i || compare_labels(VECTOR_LAST(&tree->labels), label))
			tree->labels.items[tree->labels.count++] = label;
		tree->frame_labels[label->number] = (uint32_t)tree->labels.count - 1;
	}
}

void flame_tree_init(struct flame_tree *tree, const struct profile *profile, struct flame_choice choice)
{
	AUTO_FREE uint32_t *heads = NEW_ARRAY(uint32_t, profile->rows.count);

	*tree = (struct flame_tree){ 0 };
	make_labels(tree, profile, choice);
	const uint32_t *thread_labels = tree->frame_labels + profile->frames.count;

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = profile->rows.items[i];

		if ((choice.event != NO_EVENT && !row_is_of(profile, row, choice.event)) ||
		    (choice.kept_rows && !choice.kept_rows[i]))
			heads[i] = ROW_LEFT_OUT;
		else
			heads[i] =
				row_thread(profile, row)->comm ? thread_labels[row->thread] : ROW_HAS_NO_HEAD;
	}
	call_tree_init(&tree->calls, profile,
		       &(struct call_tree_plan){ tree->frame_labels, heads, (uint32_t)tree->labels.count,
						 choice.is_reversed });
	tree->calls.nodes.items[0].label = thread_labels[profile->threads.count];
}

void flame_tree_deinit(struct flame_tree *tree)
{
	call_tree_deinit(&tree->calls);
	VECTOR_DEINIT(&tree->labels);
	free(TAKE(tree->frame_labels));
	arena_deinit(&tree->arena);
}

uint64_t *flame_tree_starts(const struct flame_tree *tree)
{
	const struct call_node *nodes = flame_root(tree);
	uint64_t *starts = allocate_to_fill(nodes->size * sizeof(*starts));

	starts[0] = 0;
	for (uint32_t i = 0; i < nodes->size; i++) {
		uint32_t parent = i - nodes[i].up, next = i + nodes[i].size;

		if (nodes[i].size > 1)
			starts[i + 1] = starts[i];
		if (next < parent + nodes[parent].size)
			starts[next] = add_saturating(starts[i], nodes[i].total.weight);
	}
	return starts;
}
