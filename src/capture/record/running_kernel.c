#include "capture/record/running_kernel.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/record/running_state.h"
#include "perfdata/write/sections.h"
#include "symbols/cache/build_id_cache.h"
#include "symbols/kernel/module_list.h"
#include "symbols/kernel/running.h"

enum { MOST_LIST_BYTES = 16 << 20, MOST_BPF_FUNCTIONS = 256 };

struct description {
	struct trailer trailer;
	struct buffer *records, *build_ids;
};

static void put_mapping(void *context, struct mmap_record mapping, const char *table_name, struct build_id id)
{
	const struct description *out = context;

	mapping.pid = -1;
	record_put_mmap(out->records, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &mapping, &out->trailer);
	if (id.size)
		section_put_build_id(out->build_ids, &(struct build_id_record){ -1, PERF_RECORD_MISC_KERNEL,
										id, table_name });
}

/* Reads on to a symbol. Returns its address, or 0 if that is hidden or there is no such symbol. */
static uint64_t scan_to_symbol(FILE *kallsyms, const char *name)
{
	AUTO_FREE char *line = NULL, *ending = format_string(" %s\n", name);
	size_t capacity = 0;

	while (getline(&line, &capacity, kallsyms) > 0)
		if (text_ends_with(line, ending))
			return strtoull(line, NULL, 16);
	return 0;
}

/* The length of the kernel's code, or 0 if only root may know it. */
static uint64_t code_length_from_iomem(void)
{
	AUTO_BUFFER text = { 0 };

	if (error_discard(file_read("/proc/iomem", MOST_LIST_BYTES, &text)))
		return 0;

	const char *label = strstr(buffer_string(&text), " : Kernel code");
	const char *line = label ? memrchr(text.data, '\n', (size_t)(label - text.data)) : NULL;
	if (!line)
		return 0;

	char *dash;
	uint64_t first = strtoull(line, &dash, 16), last = strtoull(dash + 1, NULL, 16);
	return last > first ? last - first + 1 : 0;
}

/* Returns false if the addresses are hidden. */
static bool visit_kernel(kernel_code_visitor *visit, void *context)
{
	FILE *kallsyms = fopen(RUNNING_KALLSYMS, "re");

	if (!kallsyms)
		return false;

	struct mmap_record mapping = { .path = KERNEL_NAME "_text",
				       .start = scan_to_symbol(kallsyms, "_text") };
	if (!mapping.start) {
		rewind(kallsyms);
		mapping = (struct mmap_record){ .path = KERNEL_NAME "_stext",
						.start = scan_to_symbol(kallsyms, "_stext") };
	}
	if (mapping.start) {
		/* Reading all symbols up to _etext would take longer than a short recording. */
		mapping.length =
			code_length_from_iomem() ?: scan_to_symbol(kallsyms, "_etext") - mapping.start;
		mapping.page_offset = mapping.start;
		visit(context, mapping, KERNEL_NAME, running_kernel_build_id());
	}
	fclose(kallsyms);
	return mapping.start;
}

/* Fills `paths`, keyed by a hash of the module's name, from the lines "PATH: NEEDED..." of modules.dep. */
static void index_module_files(struct hash_table *paths)
{
	AUTO_BUFFER text = { 0 };
	AUTO_STRING_LIST lines = { 0 };
	struct utsname names = { 0 };

	uname(&names);

	AUTO_FREE char *folder = format_string("/lib/modules/%s", names.release);
	AUTO_FREE char *list = path_resolve(folder, "modules.dep");
	if (error_discard(file_read(list, MOST_LIST_BYTES, &text)))
		return;
	string_list_split(&lines, buffer_string(&text), "\n");
	VECTOR_FOR_EACH (line, &lines) {
		(*line)[strcspn(*line, ":")] = '\0';

		const char *file = path_base_name(*line);
		AUTO_FREE char *name = copy_string_part(file, strcspn(file, "."));
		for (char *dash = name; (dash = strchr(dash, '-'));)
			*dash = '_';
		free(hash_table_put(paths, hash_bytes(0, name, strlen(name)), path_resolve(folder, *line)));
	}
}

struct module_walk {
	kernel_code_visitor *visit;
	void *context;
	struct hash_table paths;
	bool has_paths;
};

static void visit_module(void *context, const char *name, uint64_t start, uint64_t size)
{
	struct module_walk *walk = context;
	AUTO_FREE char *bracketed = format_string("[%s]", name);

	if (!walk->has_paths)
		index_module_files(&walk->paths);
	walk->has_paths = true;

	const char *path = hash_table_get(&walk->paths, hash_bytes(0, name, strlen(name))) ?: bracketed;

	walk->visit(walk->context, (struct mmap_record){ .start = start, .length = size, .path = path }, path,
		    running_module_build_id(name));
}

bool running_kernel_visit_code(kernel_code_visitor *visit, void *context)
{
	struct module_walk walk = { visit, context };

	if (!visit_kernel(visit, context))
		return false;
	error_discard(module_list_read("/proc/modules", visit_module, &walk));
	hash_table_deinit_freeing(&walk.paths);
	return true;
}

static void put_bpf_function(const struct description *out, const struct bpf_prog_info *program,
			     uint64_t address, uint32_t length, const uint8_t *tag)
{
	size_t start = record_begin(out->records, PERF_RECORD_KSYMBOL, 0);
	AUTO_BUFFER name = { 0 };

	buffer_add_string(&name, "bpf_prog_");
	for (size_t i = 0; i < BPF_TAG_SIZE; i++)
		buffer_add_hex_zero_padded(&name, tag[i], 2);
	if (program)
		buffer_printf(&name, "%s%.*s", *program->name ? "_" : "", (int)sizeof(program->name),
			      program->name);
	put_u64(out->records, address);
	put_u32(out->records, length);
	put_u16(out->records, PERF_RECORD_KSYMBOL_TYPE_BPF);
	put_u16(out->records, 0);
	put_padded_text(out->records, buffer_string(&name), sizeof(uint64_t));
	record_put_trailer(out->records, &out->trailer);
	record_end(out->records, start);
}

static void put_bpf_program(const struct description *out, uint32_t id)
{
	uint64_t addresses[MOST_BPF_FUNCTIONS] = { 0 };
	uint32_t lengths[MOST_BPF_FUNCTIONS] = { 0 };
	uint8_t tags[MOST_BPF_FUNCTIONS][BPF_TAG_SIZE] = { 0 };
	struct bpf_prog_info program = {
		.nr_jited_ksyms = MOST_BPF_FUNCTIONS,
		.jited_ksyms = (uintptr_t)addresses,
		.nr_jited_func_lens = MOST_BPF_FUNCTIONS,
		.jited_func_lens = (uintptr_t)lengths,
		.nr_prog_tags = MOST_BPF_FUNCTIONS,
		.prog_tags = (uintptr_t)tags,
	};
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.prog_id = id;

	AUTO_CLOSE int descriptor = (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &request, sizeof(request));
	request.info.bpf_fd = (uint32_t)descriptor;
	request.info.info_len = sizeof(program);
	request.info.info = (uintptr_t)&program;
	if (descriptor < 0 || syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request)))
		return;
	for (size_t i = 0; i < MOST_BPF_FUNCTIONS && addresses[i]; i++)
		put_bpf_function(out, i ? NULL : &program, addresses[i], lengths[i], tags[i]);
}

static void put_bpf_programs(const struct description *out)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	while (!syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof(request))) {
		request.start_id = request.next_id;
		put_bpf_program(out, request.start_id);
	}
}

/* The events that the recorder writes itself, such as waits, do not say whether this user may see the kernel. */
static bool samples_kernel(const struct plan *plan)
{
	VECTOR_FOR_EACH (event, &plan->events)
		if ((*event)->role == ROLE_SAMPLED && (*event)->stored &&
		    !(*event)->stored->attribute.exclude_kernel)
			return true;
	return false;
}

void running_kernel_describe(const struct plan *plan, struct buffer *records, struct buffer *build_ids)
{
	struct description out = { running_state_trailer(plan), records, build_ids };
	bool sees_kernel = false;

	VECTOR_FOR_EACH (event, &plan->stored)
		sees_kernel |= !(*event)->attribute.exclude_kernel;
	if (!sees_kernel)
		return;
	if (!running_kernel_visit_code(put_mapping, &out)) {
		if (samples_kernel(plan))
			notes_add(
				plan->notes,
				"kernel functions will have no names: %s hides their addresses from this user; "
				"see kernel.kptr_restrict",
				RUNNING_KALLSYMS);
		return;
	}
	if (!plan->options->no_bpf_events)
		put_bpf_programs(&out);
}
