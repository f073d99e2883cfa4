#include "output/machine_text.h"

#include <inttypes.h>
#include <linux/bpf.h>

static struct error *print_siblings(const char *label, struct cursor *section, struct buffer *out)
{
	const char *list;
	uint32_t count;

	TRY(cursor_u32(section, &count));
	while (count--) {
		TRY(feature_string_read(section, &list));
		buffer_printf(out, "# sibling %-7s : %s\n", label, list);
	}
	return NULL;
}

static struct error *print_cpu_places(uint32_t count, struct cursor *places, struct cursor *dies,
				      struct buffer *out)
{
	for (uint32_t cpu = 0, core, socket, die; cpu < count; cpu++) {
		TRY(cursor_u32(places, &core));
		TRY(cursor_u32(places, &socket));
		buffer_printf(out, "# CPU %u: Core ID %d, ", cpu, (int32_t)core);
		if (cursor_remaining(dies)) {
			TRY(cursor_u32(dies, &die));
			buffer_printf(out, "Die ID %d, ", (int32_t)die);
		}
		buffer_printf(out, "Socket ID %d\n", (int32_t)socket);
	}
	return NULL;
}

/* The section grew twice, at its end: first by each CPU's place, then by the dies. */
struct error *machine_text_cpus(const struct recording *recording, struct cursor *section, struct buffer *out)
{
	uint32_t count = recording->features.cpus_available;
	AUTO_BUFFER threads = { 0 };
	struct cursor places = { 0 };

	TRY(print_siblings("sockets", section, out));
	TRY(print_siblings("threads", section, &threads));
	if (cursor_remaining(section) >= UINT64_C(8) * count)
		TRY(cursor_section(section, UINT64_C(8) * count, &places));
	if (cursor_remaining(section) >= 8)
		TRY(print_siblings("dies", section, out));
	buffer_add(out, threads.data, threads.size);
	if (cursor_remaining(&places))
		return print_cpu_places(count, &places, section, out);
	buffer_add_string(out, "# Core ID and Socket ID information is not available\n");
	return NULL;
}

struct error *machine_text_nodes(UNUSED const struct recording *recording, struct cursor *section,
				 struct buffer *out)
{
	uint64_t total, unused;
	uint32_t count, node;
	const char *cpus;

	TRY(cursor_u32(section, &count));
	while (count--) {
		TRY(cursor_u32(section, &node));
		TRY(cursor_u64(section, &total));
		TRY(cursor_u64(section, &unused));
		TRY(feature_string_read(section, &cpus));
		buffer_printf(out, "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB\n",
			      node, total, unused);
		buffer_printf(out, "# node%u cpu list : %s\n", node, cpus);
	}
	return NULL;
}

struct error *machine_text_caches(UNUSED const struct recording *recording, struct cursor *section,
				  struct buffer *out)
{
	const char *type, *size, *cpus;
	uint32_t version, count, level;

	TRY(cursor_u32(section, &version));
	TRY(cursor_u32(section, &count));
	buffer_add_string(out, "# CPU cache info:\n");
	while (count--) {
		TRY(cursor_u32(section, &level));
		TRY(cursor_skip(section, 3 * sizeof(uint32_t))); /* line size, sets and ways */
		TRY(feature_string_read(section, &type));
		TRY(feature_string_read(section, &size));
		TRY(feature_string_read(section, &cpus));
		buffer_printf(out, "#  L%d %-15s %8s [%s]\n", (int32_t)level, type, size, cpus);
	}
	return NULL;
}

/* Prints the set bits as "0-3,8". */
static struct error *print_bitmap(struct cursor *section, struct buffer *out)
{
	uint64_t size, word = 0, first = 0;
	bool was_set = false, any = false;

	TRY(cursor_u64(section, &size));
	for (uint64_t bit = 0; bit <= size; bit++) {
		if (bit % 64 == 0 && bit < size)
			TRY(cursor_u64(section, &word));
		bool is_set = bit < size && word >> bit % 64 & 1;

		if (is_set && !was_set)
			buffer_printf(out, "%s%" PRIu64, any ? "," : "", first = bit);
		if (!is_set && was_set && bit - 1 > first)
			buffer_printf(out, "-%" PRIu64, bit - 1);
		was_set = is_set;
		any |= is_set;
	}
	return NULL;
}

static struct error *print_memory_node(struct cursor *section, uint64_t block_size, struct buffer *out)
{
	uint64_t node, bits, word, bytes = 0;
	const char *unit = "BKMG";

	TRY(cursor_u64(section, &node));
	TRY(cursor_skip(section, sizeof(uint64_t)));
	struct cursor bitmap = *section;

	TRY(cursor_u64(&bitmap, &bits));
	for (uint64_t i = 0; i < bits / 64 + (bits % 64 != 0); i++) {
		TRY(cursor_u64(&bitmap, &word));
		bytes += block_size * (uint64_t)__builtin_popcountll(word);
	}
	for (; bytes >= 1024 && unit[1] && bytes / 1024 > 1; unit++)
		bytes /= 1024;
	buffer_printf(out, "#  %3" PRIu64 " [%" PRIu64 "%c]: ", node, bytes, *unit);
	TRY(print_bitmap(section, out));
	buffer_add_char(out, '\n');
	return NULL;
}

struct error *machine_text_memory(UNUSED const struct recording *recording, struct cursor *section,
				  struct buffer *out)
{
	uint64_t version, block_size, count;

	TRY(cursor_u64(section, &version));
	TRY(cursor_u64(section, &block_size));
	TRY(cursor_u64(section, &count));
	buffer_printf(out, "# memory nodes (nr %" PRIu64 ", block size 0x%" PRIx64 "):\n", count, block_size);
	while (count--)
		TRY(print_memory_node(section, block_size, out));
	return NULL;
}

struct error *machine_text_hybrid(UNUSED const struct recording *recording, struct cursor *section,
				  struct buffer *out)
{
	const char *pmu, *cpus;
	uint32_t count;

	TRY(cursor_u32(section, &count));
	buffer_add_string(out, "# hybrid cpu system:\n");
	while (count--) {
		TRY(feature_string_read(section, &pmu));
		TRY(feature_string_read(section, &cpus));
		buffer_printf(out, "# %s cpu list : %s\n", pmu, cpus);
	}
	return NULL;
}

/* `pmu` is NULL if the name follows the capabilities. */
static struct error *print_capabilities(const char *pmu, struct cursor *section, struct buffer *out)
{
	AUTO_BUFFER list = { 0 };
	const char *name, *value;
	uint32_t count;

	TRY(cursor_u32(section, &count));
	while (count--) {
		TRY(feature_string_read(section, &name));
		TRY(feature_string_read(section, &value));
		buffer_printf(&list, "%s%s=%s", list.size ? ", " : "", name, value);
	}
	if (!pmu)
		TRY(feature_string_read(section, &pmu));
	buffer_printf(out, "# %s pmu capabilities: %s\n", pmu,
		      list.size ? buffer_string(&list) : "not available");
	return NULL;
}

struct error *machine_text_cpu_capabilities(UNUSED const struct recording *recording, struct cursor *section,
					    struct buffer *out)
{
	return print_capabilities("cpu", section, out);
}

struct error *machine_text_pmu_capabilities(UNUSED const struct recording *recording, struct cursor *section,
					    struct buffer *out)
{
	uint32_t count;

	TRY(cursor_u32(section, &count));
	while (count--)
		TRY(print_capabilities(NULL, section, out));
	return NULL;
}

/* The program's arrays follow its description, whose pointers hold offsets into them. */
static struct error *print_bpf_function(const struct bpf_prog_info *info, struct cursor arrays, size_t index,
					struct buffer *out)
{
	const uint8_t *tag;
	uint64_t address;
	uint32_t size;

	TRY(cursor_seek(&arrays, info->prog_tags + index * BPF_TAG_SIZE));
	TRY(cursor_bytes(&arrays, BPF_TAG_SIZE, &tag));
	TRY(cursor_seek(&arrays, info->jited_ksyms + index * sizeof(address)));
	TRY(cursor_u64(&arrays, &address));
	TRY(cursor_seek(&arrays, info->jited_func_lens + index * sizeof(size)));
	TRY(cursor_u32(&arrays, &size));
	buffer_add_string(out, "bpf_prog_");
	for (size_t i = 0; i < BPF_TAG_SIZE; i++)
		buffer_printf(out, "%02x", tag[i]);
	if (!index && info->name[0])
		buffer_printf(out, "_%.*s", (int)sizeof(info->name), info->name);
	buffer_printf(out, " addr 0x%" PRIx64 " size %u\n", address, size);
	return NULL;
}

static struct error *print_bpf_program(struct cursor *section, struct buffer *out)
{
	struct bpf_prog_info info = { 0 };
	uint32_t info_size, arrays_size;
	struct cursor arrays;
	const uint8_t *bytes;

	TRY(cursor_u32(section, &info_size));
	TRY(cursor_u32(section, &arrays_size));
	TRY(cursor_skip(section, sizeof(uint64_t)));
	TRY(cursor_bytes(section, info_size, &bytes));
	TRY(cursor_section(section, arrays_size, &arrays));
	memcpy(&info, bytes, MINIMUM(sizeof(info), (size_t)info_size));
	buffer_printf(out, "# bpf_prog_info %u:%c", info.id, info.nr_jited_ksyms == 1 ? ' ' : '\n');
	for (size_t i = 0; i < info.nr_jited_ksyms; i++) {
		if (info.nr_jited_ksyms > 1)
			buffer_printf(out, "# \tsub_prog %zu: ", i);
		TRY(print_bpf_function(&info, arrays, i, out));
	}
	return NULL;
}

struct error *machine_text_bpf_programs(const struct recording *recording, struct cursor *section,
					struct buffer *out)
{
	uint32_t count;

	TRY(cursor_u32(section, &count));
	while (count-- && !recording->is_foreign_order)
		TRY(print_bpf_program(section, out));
	return NULL;
}

struct error *machine_text_bpf_types(UNUSED const struct recording *recording, struct cursor *section,
				     struct buffer *out)
{
	uint32_t count, id, size;

	TRY(cursor_u32(section, &count));
	while (count--) {
		TRY(cursor_u32(section, &id));
		TRY(cursor_u32(section, &size));
		TRY(cursor_skip(section, size));
		buffer_printf(out, "# btf info of id %u\n", id);
	}
	return NULL;
}
