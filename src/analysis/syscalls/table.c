#include "analysis/syscalls/table.h"

#include <elf.h>
#include <seccomp.h>

#include "analysis/syscalls/signatures.h"
#include "base/text.h"

enum { MOST_SPARSE_NUMBERS = 4096, FIRST_RECENT_NUMBER = 451 };

/* New calls have one number on all architectures. An older libseccomp lacks these. */
static const char *const recent_names[] = {
	"cachestat",	    "fchmodat2",      "map_shadow_stack", "futex_wake",	       "futex_wait",
	"futex_requeue",    "statmount",      "listmount",	  "lsm_get_self_attr", "lsm_set_self_attr",
	"lsm_list_modules", "mseal",	      "setxattrat",	  "getxattrat",	       "listxattrat",
	"removexattrat",    "open_tree_attr", "file_getattr",	  "file_setattr",
};

static const struct architecture {
	unsigned machine;
	uint32_t little_endian, big_endian;
	bool is_narrow;
} architectures[] = {
	{ EM_X86_64, SCMP_ARCH_X86_64, SCMP_ARCH_X86_64 },
	{ EM_386, SCMP_ARCH_X86, SCMP_ARCH_X86, true },
	{ EM_AARCH64, SCMP_ARCH_AARCH64, SCMP_ARCH_AARCH64 },
	{ EM_ARM, SCMP_ARCH_ARM, SCMP_ARCH_ARM, true },
	{ EM_S390, SCMP_ARCH_S390X, SCMP_ARCH_S390X },
	{ EM_PPC64, SCMP_ARCH_PPC64LE, SCMP_ARCH_PPC64 },
	{ EM_PPC, SCMP_ARCH_PPC, SCMP_ARCH_PPC, true },
	{ EM_RISCV, SCMP_ARCH_RISCV64, SCMP_ARCH_RISCV64 },
};

static const char *const kind_names[VALUE_CONSTANT] = {
	[VALUE_INT] = "int",	   [VALUE_UNSIGNED] = "unsigned", [VALUE_LONG] = "long",
	[VALUE_SIZE] = "size",	   [VALUE_ADDRESS] = "address",	  [VALUE_STRING] = "string",
	[VALUE_DESCRIPTOR] = "fd", [VALUE_FOLDER] = "folder",	  [VALUE_PID] = "pid",
	[VALUE_READY] = "ready",   [VALUE_RESTORED] = "restored", [VALUE_NONE] = "none",
};

static const struct {
	enum syscall_role role;
	const char *names[5];
} roles[] = {
	{ CALL_OPEN, { "open", "openat", "openat2", "creat" } },
	{ CALL_CLOSE, { "close" } },
	{ CALL_CLOSE_RANGE, { "close_range" } },
	{ CALL_SUBMIT, { "io_uring_enter" } },
	{ CALL_DUPLICATE, { "dup", "dup2", "dup3" } },
	{ CALL_FCNTL, { "fcntl", "fcntl64" } },
	{ CALL_IOCTL, { "ioctl" } },
	{ CALL_EXEC, { "execve", "execveat" } },
	{ CALL_MMAP, { "mmap", "mmap2" } },
	{ CALL_MREMAP, { "mremap" } },
	{ CALL_FUTEX, { "futex", "futex_time64" } },
	{ CALL_CLONE, { "clone" } },
	{ CALL_SOCKET, { "socket", "socketpair" } },
	{ CALL_PRCTL, { "prctl" } },
};

static const struct architecture *architecture_of(unsigned machine)
{
	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		if (architectures[i].machine == machine)
			return &architectures[i];
	return NULL;
}

static enum syscall_role role_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(roles); i++)
		for (const char *const *candidate = roles[i].names; *candidate; candidate++)
			if (text_equal(*candidate, name))
				return roles[i].role;
	return CALL_ORDINARY;
}

static struct value_type type_named(const struct syscall_table *table, const char *name)
{
	for (enum value_kind kind = 0; kind < VALUE_CONSTANT; kind++)
		if (text_equal(kind_names[kind], name))
			return (struct value_type){ kind };

	const struct constant_set *constants = constants_find(&table->constants, name);

	return (struct value_type){ constants ? VALUE_CONSTANT : VALUE_ADDRESS, constants };
}

static void add_argument(const struct syscall_table *table, struct syscall *syscall, char *word)
{
	struct syscall_argument *argument = &syscall->arguments[syscall->argument_count];
	unsigned bit = 1U << syscall->argument_count++;
	bool is_address = *word == '*';

	argument->name = strsep(&word, ":") + is_address;
	argument->name_length = (uint32_t)strlen(argument->name);
	argument->type = type_named(table, word ?: is_address ? "address" : "int");
	if (argument->type.kind == VALUE_STRING)
		syscall->strings |= bit;
	if (argument->type.kind == VALUE_DESCRIPTOR || argument->type.kind == VALUE_FOLDER)
		syscall->descriptors |= bit;
}

static void apply_signature(struct syscall_table *table, struct syscall *syscall)
{
	const char *signature = syscall_signature(syscall->name, table->machine);
	char *rest = arena_copy_string(&table->arena, signature ?: "*arg0 *arg1 *arg2 *arg3 *arg4 *arg5");

	syscall->result.kind = VALUE_LONG;
	for (char *word; (word = strsep(&rest, " "));) {
		if (*word == '=')
			syscall->result = type_named(table, word + 1);
		else if (*word)
			add_argument(table, syscall, word);
	}
}

static char *name_of(const struct syscall_table *table, int32_t number)
{
	uint32_t recent = (uint32_t)number - FIRST_RECENT_NUMBER;

	/* libseccomp takes 0 for the host, and has made-up calls at negative numbers. */
	if (!table->architecture || number < 0)
		return NULL;
	return recent < COUNT_OF(recent_names) ?
		       copy_string(recent_names[recent]) :
		       seccomp_syscall_resolve_num_arch(table->architecture, number);
}

static struct syscall *create_call(struct syscall_table *table, int32_t number)
{
	const struct architecture *architecture = architecture_of(table->machine);
	struct syscall *syscall = ARENA_NEW(&table->arena, struct syscall);
	AUTO_FREE char *name = name_of(table, number);

	syscall->is_named = name;
	if (!name)
		name = number < 0 ? copy_string("syscall_unknown") : format_string("syscall_%d", number);
	syscall->name = arena_copy_string(&table->arena, name);
	syscall->name_length = (uint32_t)strlen(name);
	syscall->number = number;
	syscall->role = role_of(name);
	syscall->is_narrow = architecture && architecture->is_narrow;
	syscall->is_selected = table->selects_others;
	apply_signature(table, syscall);
	return syscall;
}

struct syscall_table *syscall_table_create(unsigned machine, bool is_big_endian)
{
	const struct architecture *architecture = architecture_of(machine);
	struct syscall_table *table = NEW(struct syscall_table);

	table->machine = machine;
	table->is_big_endian = is_big_endian;
	table->selects_others = true;
	if (architecture)
		table->architecture = is_big_endian ? architecture->big_endian : architecture->little_endian;
	constants_init(&table->constants, machine);
	for (int32_t number = 0; number < SYSCALL_DENSE_NUMBERS; number++)
		VECTOR_PUSH(&table->dense, create_call(table, number));
	return table;
}

void syscall_table_destroy(struct syscall_table *table)
{
	if (!table)
		return;
	constants_deinit(&table->constants);
	VECTOR_DEINIT(&table->dense);
	hash_table_deinit(&table->sparse);
	arena_deinit(&table->arena);
	free(table);
}

const struct syscall *syscall_table_find_sparse(struct syscall_table *table, int32_t number)
{
	if (number < 0 ||
	    (table->sparse.count >= MOST_SPARSE_NUMBERS && !hash_table_get(&table->sparse, (uint32_t)number)))
		number = -1;

	struct syscall *syscall = hash_table_get(&table->sparse, (uint32_t)number);

	if (!syscall)
		hash_table_put(&table->sparse, (uint32_t)number, syscall = create_call(table, number));
	return syscall;
}

/* A tracer sees these, though the program never does. */
static const struct restart_code {
	int code;
	const char *name, *text;
} restart_codes[] = {
	{ 512, "ERESTARTSYS", "Interrupted; restarts if the handler asks for that" },
	{ 513, "ERESTARTNOINTR", "Interrupted; restarts" },
	{ 514, "ERESTARTNOHAND", "Interrupted; restarts unless a handler runs" },
	{ 516, "ERESTART_RESTARTBLOCK", "Interrupted; goes on in restart_syscall" },
};

static const struct restart_code *restart_code_of(int code)
{
	for (size_t i = 0; i < COUNT_OF(restart_codes); i++)
		if (restart_codes[i].code == code)
			return &restart_codes[i];
	return NULL;
}

const char *syscall_error_name(int code)
{
	const struct restart_code *restart = restart_code_of(code);

	return restart ? restart->name : strerrorname_np(code);
}

const char *syscall_error_text(int code)
{
	const struct restart_code *restart = restart_code_of(code);

	return restart ? restart->text : strerrordesc_np(code);
}
