#include "profile/flame_tree.h"

#include "symbols/demangle.h"

static struct profile_frame label_of_frame(struct flame_tree *tree, const struct profile_frame *frame,
					   struct flame_choice choice)
{
	/* A JIT's map is named after the process, which would keep equal functions apart. */
	bool has_binary = frame->binary_path && frame->kind != FRAME_JIT;
	struct profile_frame label = { frame->name,
				       .binary_name = has_binary ? path_base_name(frame->binary_path) : "",
				       .kind = frame->kind,
				       .is_inlined = frame->is_inlined && frame->kind == FRAME_NATIVE };
	AUTO_FREE char *fortran = !choice.keeps_mangled_names && frame->name && frame->kind == FRAME_NATIVE ?
					  demangle_fortran(frame->name) :
					  NULL;
	AUTO_BUFFER name = { 0 };

	if (fortran)
		label.name = arena_copy_string(&tree->arena, fortran);
	if (!label.name && frame->binary_path && *frame->binary_path == '[')
		label.name = frame->binary_path;
	if (!label.name) {
		frame_describe(frame, false, &name);
		label.name = arena_copy_text(&tree->arena, name.data, name.size);
	}
	if (choice.joins_clones)
		label.name =
			arena_copy_text(&tree->arena, label.name, length_without_clone_suffix(label.name));
	return label;
}

static int compare_labels(const void *left, const void *right)
{
	const struct profile_frame *a = left, *b = right;

	return (a->name == b->name ? 0 : strcmp(a->name, b->name)) ?:
		       strcmp(a->binary_name, b->binary_name)	   ?:
		       COMPARE(a->kind, b->kind)		   ?:
								     a->is_inlined - b->is_inlined;
}

/* `frame_labels` goes on with those of the threads, and then the root's. */
static void make_labels(struct flame_tree *tree, const struct profile *profile, struct flame_choice choice)
{
	size_t frames = profile->frames.count, count = frames + profile->threads.count + 1;
	struct profile_frame *labels = allocate_to_fill(count * sizeof(*labels));

	for (size_t i = 0; i < count; i++) {
		const char *comm =
			i >= frames && i + 1 < count ? profile->threads.items[i - frames].comm : NULL;

		labels[i] = i < frames ? label_of_frame(tree, profile->frames.items[i], choice) :
					 (struct profile_frame){ comm ?: "all", .binary_name = "",
								 .kind = FRAME_THREAD };
		labels[i].number = (uint32_t)i;
	}
	qsort(labels, count, sizeof(*labels), compare_labels);
	tree->frame_labels = NEW_ARRAY(uint32_t, count);
	tree->labels.items = labels;
	tree->labels.capacity = count;
	for (size_t i = 0; i < count; i++) {
		bool is_new = !i || compare_labels(&VECTOR_LAST(&tree->labels), &labels[i]);
		uint32_t label = (uint32_t)tree->labels.count - !is_new;

		tree->frame_labels[labels[i].number] = label;
		labels[i].number = label;
		if (is_new)
			labels[tree->labels.count++] = labels[i];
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
