#include "capture/record/running_state.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "capture/proc.h"
#include "capture/record/moved_text.h"

struct trailer running_state_trailer(const struct plan *plan)
{
	return (struct trailer){ .event = plan->stored.items[0] };
}

static bool any_event(const struct plan *plan, bool (*test)(const struct perf_event_attr *attribute))
{
	VECTOR_FOR_EACH (event, &plan->stored)
		if (test(&(*event)->attribute))
			return true;
	return false;
}

static bool reports_data_mappings(const struct perf_event_attr *attribute)
{
	return attribute->mmap_data;
}

static bool reports_namespaces(const struct perf_event_attr *attribute)
{
	return attribute->namespaces;
}

void running_state_put_maps(struct buffer *out, const struct plan *plan, pid_t command)
{
	const struct target *target = plan->target;
	VECTOR(struct id_index_entry) ids = { 0 };
	VECTOR(struct named_thread) threads = { 0 };

	VECTOR_FOR_EACH (event, &plan->events)
		if (planned_event_is_stored(*event))
			VECTOR_FOR_EACH (opened, &(*event)->opened.descriptors)
				VECTOR_PUSH(&ids, (struct id_index_entry){
							  opened->id, (uint64_t)MAXIMUM(opened->cpu, 0),
							  opened->cpu, command ?: opened->tid });
	VECTOR_FOR_EACH (thread, &target->threads)
		VECTOR_PUSH(&threads, (struct named_thread){ .tid = command ?: thread->tid });
	if (target->is_system_wide)
		VECTOR_PUSH(&threads, (struct named_thread){ .tid = -1 });
	record_put_id_index(out, ids.items, ids.count);
	record_put_thread_map(out, threads.items, threads.count);
	record_put_cpu_map(out, target->cpus.items, target->cpus.count);
	VECTOR_DEINIT(&ids);
	VECTOR_DEINIT(&threads);
}

/* A line of a maps file: "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static bool parse_mapping(char *line, struct mmap_record *mapping)
{
	char *next;

	line[strcspn(line, "\n")] = '\0';
	mapping->start = strtoull(line, &next, 16);
	if (*next != '-')
		return false;
	mapping->length = strtoull(next + 1, &next, 16) - mapping->start;
	if (strlen(next) < strlen(" rwxp 0 0:0 0"))
		return false;
	mapping->protection = (next[1] == 'r' ? PROT_READ : 0) | (next[2] == 'w' ? PROT_WRITE : 0) |
			      (next[3] == 'x' ? PROT_EXEC : 0);
	mapping->flags = next[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	mapping->page_offset = strtoull(next + strlen(" rwxp"), &next, 16);
	mapping->major = (uint32_t)strtoul(next, &next, 16);
	mapping->minor = (uint32_t)strtoul(next + (*next == ':'), &next, 16);
	mapping->inode = strtoull(next, &next, 10);
	next += strspn(next, " ");
	/* The kernel's own records know nothing of the names that a program gives its memory. */
	mapping->path = *next && !text_starts_with(next, "[anon:") ? next : "//anon";
	return true;
}

static void put_mappings(struct buffer *out, const struct plan *plan, pid_t pid, pid_t tid)
{
	AUTO_FREE char *path = format_string("/proc/%d/task/%d/maps", pid, tid), *line = NULL;
	struct trailer trailer = running_state_trailer(plan);
	bool with_data = any_event(plan, reports_data_mappings);
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	struct mmap_record latest_file = { 0 };
	AUTO_FREE char *latest_path = NULL;

	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0) {
		struct mmap_record mapping = { .pid = pid, .tid = pid };

		if (!parse_mapping(line, &mapping))
			continue;
		if (!mmap_record_is_anonymous(&mapping) && *mapping.path == '/') {
			free(latest_path);
			latest_file = mapping;
			latest_file.path = latest_path = copy_string(mapping.path);
		} else if (latest_path && mapping.protection & PROT_EXEC &&
			   mmap_record_is_anonymous(&mapping)) {
			moved_text_give_back(&latest_file, &mapping);
		}
		if (mapping.protection & PROT_EXEC)
			record_put_mmap(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &mapping, &trailer);
		else if (with_data && mapping.protection & PROT_READ)
			record_put_mmap(out, PERF_RECORD_MMAP2,
					PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA, &mapping,
					&trailer);
	}
	fclose(file);
}

static void put_namespaces(struct buffer *out, const struct trailer *trailer, pid_t pid, pid_t tid)
{
	static const char *const names[NR_NAMESPACES] = {
		"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"
	};
	size_t start = record_begin(out, PERF_RECORD_NAMESPACES, 0);

	put_u32(out, (uint32_t)pid);
	put_u32(out, (uint32_t)tid);
	put_u64(out, COUNT_OF(names));
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *path = format_string("/proc/%d/ns/%s", tid, names[i]);
		struct stat status = { 0 };

		stat(path, &status);
		put_u64(out, status.st_dev);
		put_u64(out, status.st_ino);
	}
	record_put_trailer(out, trailer);
	record_end(out, start);
}

/* Returns whether the thread is alive. */
static bool put_thread(struct buffer *out, const struct plan *plan, pid_t pid, pid_t tid)
{
	struct trailer trailer = running_state_trailer(plan);
	struct task_status status;

	if (!proc_task_status(pid, tid, &status))
		return false;

	pid_t parent = tid == pid ? status.parent_pid : pid;
	/* The flag keeps readers from giving a process its parent's mappings. */
	record_put_task(
		out, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
		&(struct task_record){ .pid = pid, .parent_pid = parent, .tid = tid, .parent_tid = parent },
		&trailer);
	if (any_event(plan, reports_namespaces))
		put_namespaces(out, &trailer, pid, tid);
	record_put_comm(out, &(struct comm_record){ .pid = pid, .tid = tid, .comm = status.comm }, &trailer);
	return status.state != 'Z';
}

void running_state_put_process(struct buffer *out, const struct plan *plan, pid_t pid)
{
	struct pid_list tids = { 0 };
	/* A main thread that has ended has no mappings, although its process lives on. */
	pid_t living = put_thread(out, plan, pid, pid) ? pid : 0;

	proc_list_threads(pid, &tids);
	VECTOR_FOR_EACH (tid, &tids)
		if (*tid != pid && put_thread(out, plan, pid, *tid) && !living)
			living = *tid;
	if (living && !(plan->options->undescribed & RUNNING_MAPPINGS))
		put_mappings(out, plan, pid, living);
	VECTOR_DEINIT(&tids);
}

static void put_cgroup(struct buffer *out, const struct trailer *trailer, const char *path, const char *name)
{
	union {
		struct file_handle header;
		char bytes[sizeof(struct file_handle) + sizeof(uint64_t)];
	} handle = { .header.handle_bytes = sizeof(uint64_t) };
	int mount;

	if (name_to_handle_at(AT_FDCWD, path, &handle.header, &mount, 0))
		return;

	size_t start = record_begin(out, PERF_RECORD_CGROUP, 0);
	buffer_add(out, handle.bytes + sizeof(handle.header), sizeof(uint64_t));
	put_padded_text(out, *name ? name : "/", sizeof(uint64_t));
	record_put_trailer(out, trailer);
	record_end(out, start);
}

void running_state_put_cgroups(struct buffer *out, const struct plan *plan)
{
	AUTO_FREE char *root = cgroup_root();
	struct trailer trailer = running_state_trailer(plan);
	FTS *walk = root ? fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL) :
			   NULL;

	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D)
			put_cgroup(out, &trailer, entry->fts_path, entry->fts_path + strlen(root));
	fts_close(walk);
}
