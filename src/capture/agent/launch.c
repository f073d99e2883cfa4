#include "capture/agent/launch.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SETTINGS_PREFIX AGENT_VARIABLE "="
#define PRELOAD_PREFIX "LD_PRELOAD="
#define LENGTH(literal) (sizeof(literal) - 1)

enum {
	/* These two bound what is put on the caller's stack, which may be small. */
	MOST_VARIABLES = 1024,
	MOST_PRELOAD_BYTES = 2048,
	MOST_SCRIPT_DEPTH = 4,
	MOST_SEGMENTS = 64,
	MOST_DYNAMIC_ENTRIES = 256,
	LINE_BYTES = 256, /* the kernel reads no more of a "#!" line */
};

static const char digits[] = "0123456789abcdef";

static bool read_at(int file, void *out, size_t size, uint64_t offset)
{
	return pread(file, out, size, (off_t)offset) == (ssize_t)size;
}

static bool read_text_at(int file, char text[LINE_BYTES], uint64_t offset)
{
	ssize_t length = pread(file, text, LINE_BYTES - 1, (off_t)offset);

	text[MAXIMUM(length, 0)] = '\0';
	return length > 0;
}

/* The first segment of that type; of a loaded one, the one that holds the address. */
static bool find_segment(int file, const ElfW(Ehdr) * header, uint32_t type, uint64_t address,
			 ElfW(Phdr) * out)
{
	for (unsigned i = 0; i < MINIMUM(header->e_phnum, MOST_SEGMENTS) &&
			     read_at(file, out, sizeof(*out), header->e_phoff + i * sizeof(*out));
	     i++)
		if (out->p_type == type && (type != PT_LOAD || address - out->p_vaddr < out->p_filesz))
			return true;
	return false;
}

/* A sanitizer's runtime ends the program unless it is the first library. */
static bool names_sanitizer(const char *libraries)
{
	return strstr(libraries, "san.so") || strstr(libraries, "libclang_rt.");
}

static bool starts_with_sanitizer(int file, const ElfW(Ehdr) * header)
{
	ElfW(Phdr) segment;
	ElfW(Dyn) entry;
	uint64_t strings = 0, name = 0;
	char text[LINE_BYTES];

	if (!find_segment(file, header, PT_DYNAMIC, 0, &segment))
		return false;
	for (unsigned i = 0;
	     !(strings && name) && i < MOST_DYNAMIC_ENTRIES &&
	     read_at(file, &entry, sizeof(entry), segment.p_offset + i * sizeof(entry)) && entry.d_tag;
	     i++) {
		if (entry.d_tag == DT_STRTAB)
			strings = entry.d_un.d_ptr;
		else if (entry.d_tag == DT_NEEDED && !name)
			name = entry.d_un.d_val;
	}
	return find_segment(file, header, PT_LOAD, strings, &segment) &&
	       read_text_at(file, text, strings - segment.p_vaddr + segment.p_offset + name) &&
	       names_sanitizer(text);
}

static bool find_loader_of_elf(int file, struct stat *out)
{
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;
	char path[LINE_BYTES];

	return read_at(file, &header, sizeof(header), 0) && !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       header.e_phentsize == sizeof(segment) && find_segment(file, &header, PT_INTERP, 0, &segment) &&
	       read_text_at(file, path, segment.p_offset) && !starts_with_sanitizer(file, &header) &&
	       fgetxattr(file, "security.capability", NULL, 0) < 0 && !stat(path, out);
}

/* The dynamic linker would ignore the agent in a privileged program, and leave its entries there. */
static int open_unprivileged_program(int folder, const char *name)
{
	struct stat status;

	if (fstatat(folder, name, &status, AT_EMPTY_PATH) || !S_ISREG(status.st_mode) ||
	    status.st_mode & (S_ISUID | S_ISGID))
		return -1;
	return *name ? openat(folder, name, O_RDONLY | O_CLOEXEC) : fcntl(folder, F_DUPFD_CLOEXEC, 0);
}

static bool find_loader_of_file(int folder, const char *name, struct stat *out)
{
	char line[LINE_BYTES];

	for (unsigned depth = 0; depth <= MOST_SCRIPT_DEPTH; depth++) {
		int file = open_unprivileged_program(folder, name);

		if (file < 0)
			return false;
		bool is_script = read_text_at(file, line, 0) && line[0] == '#' && line[1] == '!';
		bool is_found = !is_script && find_loader_of_elf(file, out);

		close(file);
		if (!is_script)
			return is_found;
		char *interpreter = line + 2 + strspn(line + 2, " \t");

		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		folder = AT_FDCWD;
		name = interpreter;
	}
	return false;
}

static bool find_loader_on_path(const char *name, struct stat *out)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	char path[PATH_MAX];

	for (size_t length;; folder += length + 1) {
		length = strcspn(folder, ":");
		if (length + strlen(name) + 2 > sizeof(path))
			return false;
		stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
		if (!stat(path, out) && S_ISREG(out->st_mode) && !access(path, X_OK))
			return find_loader_of_file(AT_FDCWD, path, out);
		if (!folder[length])
			return false;
	}
}

bool agent_launch_find_loader(struct agent_target target, struct stat *out)
{
	if (target.is_on_path && !strchr(target.name, '/'))
		return find_loader_on_path(target.name, out);
	return find_loader_of_file(target.folder, target.name, out);
}

/* Another dynamic linker means another word size or C library, and would complain of the agent or give up. */
static bool can_load(const struct agent_launch *launch, struct agent_target target)
{
	struct stat loader;

	return agent_launch_find_loader(target, &loader) && loader.st_dev == launch->settings.loader_device &&
	       loader.st_ino == launch->settings.loader_inode && getuid() == geteuid() &&
	       getgid() == getegid() && !access(launch->path, R_OK);
}

static const char *after_prefix(const char *entry, const char *prefix)
{
	return strncmp(entry, prefix, strlen(prefix)) ? NULL : entry + strlen(prefix);
}

/* Counts the entries and finds what else is preloaded. Returns whether the agent may be added. */
static bool survey(char *const *environment, size_t *count, const char **preloaded)
{
	for (*count = 0, *preloaded = ""; environment && environment[*count]; ++*count) {
		const char *entry = environment[*count];

		/* The first is that of a recorder within the recording. */
		if (after_prefix(entry, SETTINGS_PREFIX) || after_prefix(entry, "LD_TRACE_LOADED_OBJECTS="))
			return false;
		*preloaded = after_prefix(entry, PRELOAD_PREFIX) ?: *preloaded;
	}
	return *count <= MOST_VARIABLES && strlen(*preloaded) <= MOST_PRELOAD_BYTES &&
	       !names_sanitizer(*preloaded);
}

static void put_settings(const struct agent_settings *settings, char *out)
{
	const uint8_t *bytes = (const uint8_t *)settings;

	out = stpcpy(out, SETTINGS_PREFIX);
	for (size_t i = 0; i < sizeof(*settings); i++) {
		*out++ = digits[bytes[i] >> 4];
		*out++ = digits[bytes[i] & 15];
	}
	*out = '\0';
}

int agent_launch_start(const struct agent_launch *launch, struct agent_target target,
		       char *const *environment, agent_starter *start, void *context)
{
	char settings[sizeof(SETTINGS_PREFIX) + 2 * sizeof(launch->settings)];
	const char *preloaded;
	size_t count;

	if (!launch || !launch->settings.version || !target.name ||
	    !survey(environment, &count, &preloaded) || !can_load(launch, target))
		return start(context, environment);

	char **longer = alloca((count + 3) * sizeof(*longer));
	char *preload = alloca(sizeof(PRELOAD_PREFIX) + strlen(launch->path) + 1 + strlen(preloaded));

	put_settings(&launch->settings, settings);
	/* The dynamic linker obeys the last LD_PRELOAD, so the program's own entry can stay as it is. */
	stpcpy(stpcpy(stpcpy(stpcpy(preload, PRELOAD_PREFIX), launch->path), ":"), preloaded);
	for (size_t i = 0; i < count; i++)
		longer[i] = environment[i];
	longer[count] = settings;
	longer[count + 1] = preload;
	longer[count + 2] = NULL;

	int code = start(context, longer);
	return code == E2BIG ? start(context, environment) : code;
}

static void parse(const char *settings, const char *preloaded, struct agent_launch *out)
{
	size_t path_length = strcspn(preloaded, ":");
	uint8_t *bytes = (uint8_t *)&out->settings;

	if (strspn(settings, digits) != 2 * sizeof(out->settings) || path_length >= sizeof(out->path))
		return;
	for (size_t i = 0; i < sizeof(out->settings); i++)
		bytes[i] = (uint8_t)((strchr(digits, settings[2 * i]) - digits) << 4 |
				     (strchr(digits, settings[2 * i + 1]) - digits));
	*(char *)mempcpy(out->path, preloaded, path_length) = '\0';
	if (out->settings.version != AGENT_VERSION)
		out->settings.version = 0;
}

bool agent_launch_remove(char **environment, struct agent_launch *out)
{
	char **entry = environment;

	while (*entry && !after_prefix(*entry, SETTINGS_PREFIX))
		entry++;
	if (!*entry || !entry[1] || !after_prefix(entry[1], PRELOAD_PREFIX))
		return false;
	if (out)
		parse(entry[0] + LENGTH(SETTINGS_PREFIX), entry[1] + LENGTH(PRELOAD_PREFIX), out);
	while ((entry[0] = entry[2]))
		entry++;
	entry[1] = NULL;
	return true;
}

uint32_t agent_count_seccomp_filters(void)
{
	static const char key[] = "Seccomp_filters:\t";
	char text[4096];

	if (prctl(PR_GET_SECCOMP) <= 0)
		return 0;
	int file = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return UINT32_MAX;
	ssize_t length = read(file, text, sizeof(text) - 1);

	close(file);
	text[MAXIMUM(length, 0)] = '\0';
	const char *line = strstr(text, key);

	return line ? (uint32_t)strtoul(line + LENGTH(key), NULL, 10) : UINT32_MAX;
}
