#include "analysis/syscalls/constants.h"

#include <elf.h>

#include "base/text.h"

#define WHOLE UINT32_MAX

/*
 * A name without "=VALUE" has the next number among choices, and the next bit among flags. Flags are
 * shown in their order here. A row for certain machines precedes the row for all others.
 */
struct row {
	const char *name;
	uint32_t choice_mask;
	const char *choices, *flags;
	unsigned machines[3];
	bool is_joined;
};

#define CHOICE(name, names)        \
	{                          \
		name, WHOLE, names \
	}
#define FLAGS(name, names, ...)                 \
	{                                       \
		name, 0, "", names, __VA_ARGS__ \
	}

#define OPEN_FLAGS(direct, directory, large, no_follow)                                                 \
	"APPEND=0x400 ASYNC=0x2000 CLOEXEC=0x80000 CREAT=0x40 DIRECT=" #direct " DIRECTORY=" #directory \
	" EXCL=0x80 LARGEFILE=" #large " NOFOLLOW=" #no_follow                                          \
	" TMPFILE=0x400000 NOATIME=0x40000 NOCTTY=0x100 "                                               \
	"NONBLOCK=0x800 PATH=0x200000 SYNC=0x101000 DSYNC=0x1000 TRUNC=0x200 WRONLY=1"
#define MAP_FLAGS(first) first " POPULATE=0x8000 NONBLOCK STACK HUGETLB SYNC FIXED_NOREPLACE"
#define CLONE_FLAGS                                                                                    \
	"NEWTIME=0x80 VM FS FILES SIGHAND PIDFD PTRACE VFORK PARENT THREAD NEWNS SYSVSEM SETTLS "      \
	"PARENT_SETTID CHILD_CLEARTID DETACHED UNTRACED CHILD_SETTID NEWCGROUP NEWUTS NEWIPC NEWUSER " \
	"NEWPID NEWNET IO"
#define LOOKUP_FLAGS(second)                                                        \
	"SYMLINK_NOFOLLOW=0x100 " second " SYMLINK_FOLLOW NO_AUTOMOUNT EMPTY_PATH " \
	"STATX_FORCE_SYNC STATX_DONT_SYNC RECURSIVE"

static const struct row rows[] = {
	{ "open", 3, "RDONLY RDWR=2", OPEN_FLAGS(0x10000, 0x4000, 0x20000, 0x8000), { EM_AARCH64, EM_ARM } },
	{ "open", 3, "RDONLY RDWR=2", OPEN_FLAGS(0x20000, 0x4000, 0x10000, 0x8000), { EM_PPC64, EM_PPC } },
	{ "open", 3, "RDONLY RDWR=2", OPEN_FLAGS(0x4000, 0x10000, 0x8000, 0x20000) },
	FLAGS("new_fd", "CLOEXEC=0x80000 NONBLOCK=0x800"),
	FLAGS("eventfd", "SEMAPHORE CLOEXEC=0x80000 NONBLOCK=0x800"),
	FLAGS("memfd", "CLOEXEC ALLOW_SEALING HUGETLB NOEXEC_SEAL EXEC"),
	FLAGS("close_range", "UNSHARE=2 CLOEXEC"),
	FLAGS("access", "R=4 W=2 X=1", .is_joined = true),
	FLAGS("at", LOOKUP_FLAGS("REMOVEDIR")),
	FLAGS("access_at", LOOKUP_FLAGS("EACCESS")),
	{ "mode", 0xf000,
	  "IFIFO=0x1000 IFCHR=0x2000 IFDIR=0x4000 IFBLK=0x6000 IFREG=0x8000 IFLNK=0xa000 IFSOCK=0xc000",
	  "IALLUGO=07777 IRWXUGO=0777 IRUGO=0444 IWUGO=0222 IXUGO=0111 ISUID=04000 ISGID=02000 ISVTX=01000 "
	  "IRWXU=0700 IRUSR=0400 IWUSR=0200 IXUSR=0100 IRWXG=070 IRGRP=040 IWGRP=020 IXGRP=010 IRWXO=7 IROTH=4 "
	  "IWOTH=2 IXOTH=1" },
	FLAGS("statx", "TYPE MODE NLINK UID GID ATIME MTIME CTIME INO SIZE BLOCKS BTIME MNT_ID DIOALIGN"),
	FLAGS("rename", "NOREPLACE EXCHANGE WHITEOUT"),
	FLAGS("flock", "SH EX NB UN"),
	FLAGS("xattr", "CREATE REPLACE"),
	FLAGS("fallocate",
	      "KEEP_SIZE PUNCH_HOLE NO_HIDE_STALE COLLAPSE_RANGE ZERO_RANGE INSERT_RANGE UNSHARE_RANGE"),
	FLAGS("sync_range", "WAIT_BEFORE WRITE WAIT_AFTER"),
	FLAGS("splice", "MOVE NONBLOCK MORE GIFT"),
	FLAGS("transfer", "HIPRI DSYNC SYNC NOWAIT APPEND"),
	FLAGS("inotify",
	      "ACCESS MODIFY ATTRIB CLOSE_WRITE CLOSE_NOWRITE OPEN MOVED_FROM MOVED_TO CREATE DELETE "
	      "DELETE_SELF MOVE_SELF ONLYDIR=0x1000000 DONT_FOLLOW EXCL_UNLINK MASK_CREATE=0x10000000 "
	      "MASK_ADD ISDIR ONESHOT"),
	FLAGS("mount",
	      "RDONLY NOSUID NODEV NOEXEC SYNCHRONOUS REMOUNT MANDLOCK DIRSYNC NOSYMFOLLOW NOATIME=0x400 "
	      "NODIRATIME BIND MOVE REC SILENT POSIXACL UNBINDABLE PRIVATE SLAVE SHARED RELATIME "
	      "KERNMOUNT I_VERSION STRICTATIME LAZYTIME"),
	FLAGS("umount", "FORCE DETACH EXPIRE NOFOLLOW"),
	CHOICE("whence", "SET CUR END DATA HOLE"),
	CHOICE("fadvise", "NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED NOREUSE"),
	CHOICE("fcntl",
	       "DUPFD GETFD SETFD GETFL SETFL GETLK SETLK SETLKW SETOWN GETOWN SETSIG GETSIG GETLK64 "
	       "SETLK64 SETLKW64 SETOWN_EX GETOWN_EX GETOWNER_UIDS OFD_GETLK=36 OFD_SETLK OFD_SETLKW "
	       "SETLEASE=1024 GETLEASE NOTIFY CANCELLK=1029 DUPFD_CLOEXEC SETPIPE_SZ GETPIPE_SZ ADD_SEALS "
	       "GET_SEALS GET_RW_HINT SET_RW_HINT"),
	FLAGS("descriptor", "CLOEXEC"),
	{ "ioctl", WHOLE,
	  "FIOCLEX=0x20006601 FIONCLEX FIONBIO=0x8004667e FIONREAD=0x4004667f TCGETS=0x402c7413 "
	  "TIOCGWINSZ=0x40087468 TIOCGPGRP=0x40047477",
	  .machines = { EM_PPC64, EM_PPC } },
	CHOICE("ioctl",
	       "TCGETS=0x5401 TCSETS TCSETSW TCSETSF TCGETA TCSETA TCSETAW TCSETAF TCSBRK TCXONC TCFLSH "
	       "TIOCEXCL TIOCNXCL TIOCSCTTY TIOCGPGRP TIOCSPGRP TIOCOUTQ TIOCSTI TIOCGWINSZ TIOCSWINSZ "
	       "TIOCMGET TIOCMBIS TIOCMBIC TIOCMSET FIONREAD=0x541b FIONBIO=0x5421 TIOCNOTTY TIOCSETD "
	       "TIOCGETD TIOCGSID=0x5429 TIOCGPTPEER=0x5441 FIONCLEX=0x5450 FIOCLEX FIOASYNC "
	       "TCGETS2=0x802c542a TIOCGPTN=0x80045430 TIOCSPTLCK=0x40045431 FICLONE=0x40049409 "
	       "PERF_ENABLE=0x2400 PERF_DISABLE PERF_REFRESH PERF_RESET PERF_SET_OUTPUT=0x2405 "
	       "PERF_ID=0x80082407 KVM_CREATE_VM=0xae01 KVM_CREATE_VCPU=0xae41 KVM_RUN=0xae80"),

	FLAGS("protection", "READ WRITE EXEC SEM GROWSDOWN=0x1000000 GROWSUP"),
	{ "map",
	  0xf,
	  "SHARED=1 PRIVATE SHARED_VALIDATE",
	  MAP_FLAGS("FIXED=0x10 ANONYMOUS NORESERVE LOCKED GROWSDOWN DENYWRITE=0x800 EXECUTABLE"),
	  { EM_PPC64, EM_PPC } },
	{ "map", 0xf, "SHARED=1 PRIVATE SHARED_VALIDATE",
	  MAP_FLAGS(
		  "FIXED=0x10 ANONYMOUS 32BIT GROWSDOWN=0x100 DENYWRITE=0x800 EXECUTABLE LOCKED NORESERVE") },
	FLAGS("mremap", "MAYMOVE FIXED DONTUNMAP"),
	FLAGS("msync", "ASYNC INVALIDATE SYNC"),
	CHOICE("madvise",
	       "MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL MADV_WILLNEED MADV_DONTNEED MADV_FREE=8 "
	       "MADV_REMOVE MADV_DONTFORK MADV_DOFORK MADV_MERGEABLE MADV_UNMERGEABLE MADV_HUGEPAGE "
	       "MADV_NOHUGEPAGE MADV_DONTDUMP MADV_DODUMP MADV_WIPEONFORK MADV_KEEPONFORK MADV_COLD "
	       "MADV_PAGEOUT MADV_POPULATE_READ MADV_POPULATE_WRITE MADV_DONTNEED_LOCKED MADV_COLLAPSE "
	       "MADV_HWPOISON=100 MADV_SOFT_OFFLINE"),

	CHOICE("signal",
	       "HUP=1 INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD "
	       "CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"),
	CHOICE("mask_change", "BLOCK UNBLOCK SETMASK"),
	FLAGS("clone", CLONE_FLAGS),
	FLAGS("wait", "NOHANG UNTRACED EXITED CONTINUED NOWAIT=0x1000000 NOTHREAD=0x20000000 ALL CLONE"),
	{ "futex", 0x7f,
	  "WAIT WAKE FD REQUEUE CMP_REQUEUE WAKE_OP LOCK_PI UNLOCK_PI TRYLOCK_PI WAIT_BITSET "
	  "WAKE_BITSET WAIT_REQUEUE_PI CMP_REQUEUE_PI LOCK_PI2",
	  "PRIVATE_FLAG=0x80 CLOCK_REALTIME" },
	CHOICE("futex_bits", "MATCH_ANY=0xffffffff"),
	CHOICE("resource",
	       "CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS LOCKS SIGPENDING MSGQUEUE NICE "
	       "RTPRIO RTTIME"),
	{ "policy", 0xff, "NORMAL FIFO RR BATCH ISO IDLE DEADLINE EXT", "RESET_ON_FORK=0x40000000" },
	CHOICE("clock",
	       "REALTIME MONOTONIC PROCESS_CPUTIME_ID THREAD_CPUTIME_ID MONOTONIC_RAW REALTIME_COARSE "
	       "MONOTONIC_COARSE BOOTTIME REALTIME_ALARM BOOTTIME_ALARM TAI=11"),
	FLAGS("timer", "ABSTIME"),
	CHOICE("itimer", "REAL VIRTUAL PROF"),
	FLAGS("random", "NONBLOCK RANDOM INSECURE"),
	CHOICE("arch_prctl", "SET_GS=0x1001 SET_FS GET_FS GET_GS GET_CPUID=0x1011 SET_CPUID"),
	CHOICE("prctl",
	       "SET_PDEATHSIG=1 GET_PDEATHSIG GET_DUMPABLE SET_DUMPABLE GET_UNALIGN SET_UNALIGN "
	       "GET_KEEPCAPS SET_KEEPCAPS SET_NAME=15 GET_NAME GET_SECCOMP=21 SET_SECCOMP CAPBSET_READ "
	       "CAPBSET_DROP GET_TSC SET_TSC GET_SECUREBITS SET_SECUREBITS SET_TIMERSLACK GET_TIMERSLACK "
	       "TASK_PERF_EVENTS_DISABLE TASK_PERF_EVENTS_ENABLE MCE_KILL MCE_KILL_GET SET_MM "
	       "SET_CHILD_SUBREAPER GET_CHILD_SUBREAPER SET_NO_NEW_PRIVS GET_NO_NEW_PRIVS GET_TID_ADDRESS "
	       "SET_THP_DISABLE GET_THP_DISABLE CAP_AMBIENT=47 GET_SPECULATION_CTRL=52 "
	       "SET_SPECULATION_CTRL SET_VMA=0x53564d41 SET_PTRACER=0x59616d61"),
	CHOICE("seccomp", "SET_MODE_STRICT SET_MODE_FILTER GET_ACTION_AVAIL GET_NOTIF_SIZES"),
	FLAGS("perf", "FD_NO_GROUP FD_OUTPUT PID_CGROUP FD_CLOEXEC"),
	CHOICE("bpf",
	       "MAP_CREATE MAP_LOOKUP_ELEM MAP_UPDATE_ELEM MAP_DELETE_ELEM MAP_GET_NEXT_KEY PROG_LOAD "
	       "OBJ_PIN OBJ_GET PROG_ATTACH PROG_DETACH PROG_TEST_RUN PROG_GET_NEXT_ID MAP_GET_NEXT_ID "
	       "PROG_GET_FD_BY_ID MAP_GET_FD_BY_ID OBJ_GET_INFO_BY_FD PROG_QUERY RAW_TRACEPOINT_OPEN "
	       "BTF_LOAD BTF_GET_FD_BY_ID"),

	CHOICE("family", "UNSPEC LOCAL INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 KEY=15 NETLINK "
			 "PACKET RDS=21 CAN=29 TIPC BLUETOOTH ALG=38 NFC VSOCK KCM QIPCRTR SMC XDP MCTP"),
	{ "socket", 0xf, "STREAM=1 DGRAM RAW RDM SEQPACKET DCCP PACKET=10",
	  "CLOEXEC=0x80000 NONBLOCK=0x800" },
	CHOICE("protocol",
	       "IP ICMP IGMP TCP=6 UDP=17 IPV6=41 ICMPV6=58 SCTP=132 UDPLITE=136 RAW=255 MPTCP=262"),
	CHOICE("socket_level", "IP SOCKET TCP=6 UDP=17 IPV6=41 RAW=255 PACKET=263 NETLINK=270"),
	FLAGS("message",
	      "OOB PEEK DONTROUTE CTRUNC PROBE TRUNC DONTWAIT EOR WAITALL FIN SYN CONFIRM RST ERRQUEUE "
	      "NOSIGNAL MORE WAITFORONE ZEROCOPY=0x4000000 FASTOPEN=0x20000000 CMSG_CLOEXEC"),
	CHOICE("shutdown", "RD WR RDWR"),
	CHOICE("epoll", "ADD=1 DEL MOD"),
};

static bool row_applies(const struct row *row, unsigned machine)
{
	for (const unsigned *listed = row->machines; *listed; listed++)
		if (*listed == machine)
			return true;
	return !row->machines[0];
}

/* `choice_mask` is 0 for flags. */
static void add_constants(struct constant_set *set, struct arena *arena, const char *text,
			  uint32_t choice_mask)
{
	char *rest = arena_copy_string(arena, text);
	uint64_t bits = !choice_mask;

	for (char *word; (word = strsep(&rest, " ")) && *word; bits = choice_mask ? bits + 1 : bits * 2) {
		const char *name = strsep(&word, "=");

		if (word)
			bits = strtoull(word, NULL, 0);
		set->items[set->count++] = (struct constant){ name, choice_mask ?: bits, bits };
		set->shows_zero |= !bits;
	}
}

static size_t count_words(const char *text)
{
	size_t count = 1;

	for (; *text; text++)
		count += *text == ' ';
	return count;
}

void constants_init(struct constants *constants, unsigned machine)
{
	struct constant_set *set =
		ARENA_NEW_ARRAY(&constants->arena, struct constant_set, COUNT_OF(rows) + 1);

	constants->sets = set;
	for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
		const char *flags = row->flags ?: "";

		if (!row_applies(row, machine))
			continue;
		set->name = row->name;
		set->is_choice = !*flags;
		set->is_joined = row->is_joined;
		set->items = ARENA_NEW_ARRAY(&constants->arena, struct constant,
					     count_words(row->choices) + count_words(flags));
		add_constants(set, &constants->arena, row->choices, row->choice_mask);
		add_constants(set++, &constants->arena, flags, 0);
	}
}

void constants_deinit(struct constants *constants)
{
	arena_deinit(&constants->arena);
}

const struct constant_set *constants_find(const struct constants *constants, const char *name)
{
	for (const struct constant_set *set = constants->sets; set->name; set++)
		if (text_equal(set->name, name))
			return set;
	return NULL;
}
