#include "analysis/annotate/instruction_set.h"

#include <ctype.h>
#include <elf.h>
#include <fnmatch.h>

#include "base/text.h"

#define X86_BRANCHES "ret* lret* iret* sysret*", "call* lcall*", "", "j* ljmp* loop* xbegin*"
#define POWER_BRANCHES "b*lr b*lr[+-]", "bl bla bcl b*ctrl* b*lrl*", "bcd* bperm* br[dhw]", "b*"

enum { LONGEST_WORD = 32, MACHINE_LOONGARCH = 258 };

static const struct instruction_set sets[] = {
	{ EM_X86_64, "x86-64", "x86_64-linux-gnu x86_64-unknown-linux-gnu", X86_BRANCHES },
	{ EM_386, "i386", "i686-linux-gnu x86_64-linux-gnu", X86_BRANCHES },
	{ EM_AARCH64, "arm64", "aarch64-linux-gnu aarch64-none-linux-gnu aarch64-linux-android", "ret* eret*",
	  "bl blr*", "", "b b.* bc.* br bra[ab]* cbz cbnz tbz tbnz" },
	{ EM_ARM, "arm", "arm-linux-gnueabihf arm-linux-gnueabi arm-none-eabi", "", "bl blx bl?? blx??",
	  "bic* bf[ci]* bkpt", "b b.[nw] b?? b??.[nw] bx* cbz cbnz" },
	{ EM_PPC64, "POWER", "powerpc64le-linux-gnu powerpc64-linux-gnu", POWER_BRANCHES },
	{ EM_PPC, "PowerPC", "powerpc-linux-gnu powerpc64-linux-gnu", POWER_BRANCHES },
	{ EM_S390, "s390", "s390x-linux-gnu s390x-ibm-linux", "br", "bras brasl basr", "",
	  "j* brc* brx* c*[ir]j*" },
	{ EM_RISCV, "RISC-V", "riscv64-linux-gnu riscv64-unknown-linux-gnu", "ret", "jal jalr call", "",
	  "j jr tail beq* bne* blt* bge* bgt* ble*" },
	{ EM_MIPS, "MIPS", "mips64el-linux-gnuabi64 mipsel-linux-gnu mips-linux-gnu", "", "jal* bal*",
	  "break", "j jr b*" },
	{ MACHINE_LOONGARCH, "LoongArch", "loongarch64-linux-gnu", "ret", "bl jirl", "",
	  "b jr beq* bne* blt* bge* bgt* ble* bceqz bcnez" },
	{ EM_NONE, "this architecture", "", "", "", "", "" },
};

const struct instruction_set *instruction_set_of(uint16_t machine)
{
	const struct instruction_set *set = sets;

	while (set->machine != machine && set->machine != EM_NONE)
		set++;
	return set;
}

bool instruction_set_is_native(const struct instruction_set *set)
{
#if defined(__x86_64__)
	return set->machine == EM_X86_64 || set->machine == EM_386;
#elif defined(__aarch64__)
	return set->machine == EM_AARCH64;
#elif defined(__powerpc64__)
	return set->machine == EM_PPC64 || set->machine == EM_PPC;
#elif defined(__riscv)
	return set->machine == EM_RISCV;
#else
	return set->machine == EM_NONE;
#endif
}

/* Copies the word at `text`, cut if it is long, and returns where the next one starts. */
static const char *take_word(const char *text, char word[LONGEST_WORD])
{
	size_t length = strcspn(text, " "), kept = MINIMUM(length, LONGEST_WORD - 1);

	memcpy(word, text, kept);
	word[kept] = '\0';
	return text + length + strspn(text + length, " ");
}

static bool matches_any(const char *patterns, const char *word)
{
	char pattern[LONGEST_WORD];

	while (*patterns) {
		patterns = take_word(patterns, pattern);
		if (*pattern == *word && !fnmatch(pattern, word, 0))
			return true;
	}
	return false;
}

enum instruction_kind instruction_set_classify(const struct instruction_set *set, const char *text)
{
	char mnemonic[LONGEST_WORD];

	do
		text = take_word(text, mnemonic);
	while (*text && matches_any("bnd notrack rep repz data16 addr32 rex.* cs ds", mnemonic));
	if (matches_any(set->returns, mnemonic))
		return INSTRUCTION_RETURN;
	if (matches_any(set->calls, mnemonic))
		return INSTRUCTION_CALL;
	return !matches_any(set->plain, mnemonic) && matches_any(set->jumps, mnemonic) ? INSTRUCTION_JUMP :
											 INSTRUCTION_PLAIN;
}

/* Where a file has no symbols at all, objdump ends the line with a bare "0x11f0". */
bool instruction_find_address(const char *text, struct named_address *out)
{
	const char *open = strstr(text, " <"), *close = open ? strrchr(open, '>') : NULL;
	const char *end = close ? open : text + strlen(text), *start = end;

	while (start > text && isxdigit((unsigned char)start[-1]))
		start--;
	bool has_prefix = start - text >= 2 && start[-2] == '0' && start[-1] == 'x';

	if (start == end || (!close && !has_prefix))
		return false;
	start -= has_prefix ? 2 : 0;
	if (start == text || !strchr(" ,", start[-1]))
		return false;
	*out = (struct named_address){
		.address = strtoull(start, NULL, 16),
		.start = (size_t)(start - text),
		.end = (size_t)((close ? close + 1 : end) - text),
		.label = close ? (size_t)(open + 2 - text) : 0,
		.label_length = close ? (size_t)(close - open - 2) : 0,
		.is_comment = start - text >= 2 && start[-2] == '#',
	};
	return true;
}
