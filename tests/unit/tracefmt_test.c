#include "tracefmt/print.h"
#include "tracefmt/tracing_data.h"
#include "unit.h"

#define FIELDS                                                              \
	"name: sample\nID: 7\nformat:\n"                                    \
	"\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"        \
	"\tfield:int minus;\toffset:4;\tsize:4;\tsigned:1;\n"               \
	"\tfield:u64 big;\toffset:8;\tsize:8;\tsigned:0;\n"                 \
	"\tfield:char comm[4];\toffset:16;\tsize:4;\tsigned:0;\n"           \
	"\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n" \
	"\tfield:__rel_loc u16[] ports;\toffset:24;\tsize:4;\tsigned:0;\n"  \
	"\tfield:u8 bytes[28];\toffset:28;\tsize:28;\tsigned:0;\n"          \
	"\tfield:unsigned long mask[1];\toffset:56;\tsize:8;\tsigned:0;\n"

enum { RAW_SIZE = 72 };

static void store(uint8_t *at, uint64_t value, size_t size, bool swap)
{
	for (size_t i = 0; i < size; i++)
		at[swap != HOST_IS_BIG_ENDIAN ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

static void fill(uint8_t raw[RAW_SIZE], bool swap)
{
	static const uint8_t address[26] = { 0, 80, 10, 0, 0, 1, 0xfe, 0x80, [21] = 0xab };

	store(raw, 42, 4, swap);
	store(raw + 4, (uint64_t)-22, 4, swap);
	store(raw + 8, 0x8000000000001005, 8, swap);
	memcpy(raw + 16, "full", 5); /* the next field replaces its NUL */
	store(raw + 20, 4 << 16 | 64, 4, swap);
	store(raw + 24, 4 << 16 | 40, 4, swap);
	store(raw + 28, 10, 2, swap);
	memcpy(raw + 30, address, sizeof(address));
	store(raw + 56, 0x10000002f, 8, swap);
	memcpy(raw + 64, "/ab", 4);
	store(raw + 68, 80, 2, swap);
	store(raw + 70, 443, 2, swap);
}

static const char *find_symbol(UNUSED void *context, uint64_t address, uint64_t *offset)
{
	*offset = address & 0xff;
	return address >> 63 ? "schedule" : NULL;
}

static char *print(const char *print_format, struct trace_machine machine, size_t raw_size)
{
	AUTO_FREE char *text = format_string("%s\nprint fmt: %s\n", FIELDS, print_format);
	AUTO_TRACE_CATALOG catalog = { 0 };
	struct trace_format *format;
	struct buffer out = { 0 };
	uint8_t whole[RAW_SIZE];

	fill(whole, machine.swap);

	AUTO_FREE uint8_t *raw = copy_bytes(whole, raw_size); /* so that ASan sees its end */

	assert_succeeds(trace_format_parse(&catalog.arena, "test",
					   (struct span){ (uint8_t *)text, strlen(text) }, machine, &format));
	trace_print(&(struct trace_printer){ &catalog, find_symbol }, format, (struct span){ raw, raw_size },
		    &out);
	return buffer_take_string(&out);
}

static const char *const cases[][2] = {
	{ "\"%d %u %hhd %lx 100%%\", REC->minus, REC->minus, REC->minus, REC->big",
	  "-22 4294967274 -22 8000000000001005 100%" },
	{ "\"[%5d|%-5d|%05d|%+d|%.3d|%#x|%#06x|%#o|%X]\", 1, 2, -3, 4, 5, 255, 255, 8, 171",
	  "[    1|2    |-0003|+4|005|0xff|0x00ff|010|AB]" },
	{ "\"%s %.*s %-5s|%*s\", REC->comm, 2, REC->comm, __get_str(path), 4, \"a\" \"b\"",
	  "full fu /ab  |  ab" },
	{ "\"%s %d\", REC->minus < 0 ? \"error\" : \"fine\", REC->minus < 0U", "error 0" },
	{ "\"%d %d %d %d\", 1 + 2 * 3, 10 - 3 - 2, 1 << 2 + 1, REC->minus / 4 + 7 % 0", "7 5 8 -5" },
	{ "\"%llx %d %d\", (u8)REC->minus + (__u64)~0U, (bool)REC->big, !(REC)->big", "1000000e9 1 0" },
	{ "\"%c%c%c\", REC->comm[1], __get_str(path)[9], REC->big ? '\\x41' : '\\n'", "uA" },
	{ "\"%d %d\", ({ int a = REC->minus; typeof(a) b = 3; a < b ? a : b; }), REC->ent.pid", "-22 42" },
	{ "\"%s\", __print_flags(REC->big, \"|\", { 1UL << 63, \"TOP\" }, { 5, \"TWO\" }, { 1, \"ONE\" }, "
	  "{ 1 << UNEXPANDED, \"NO\" }, { 0, ((void *)0) })",
	  "TOP|TWO|0x1000" },
	{ "\"%s %s\", __print_symbolic(REC->minus, { -22, \"EINVAL\" }), __print_symbolic(0, { NAME, \"NO\" })",
	  "EINVAL 0x0" },
	{ "\"%s %d %x\", REC->minus == NAME ? \"a\" : \"b\", NAME + 1, (REC->minus + REC->ent.pid) & MASK",
	  "?(minus=-22) ? ?(common_pid=42,minus=-22)" },
	{ "\"%d %d %d\", REC->minus < 0 ? 1 : NAME, REC->minus > 0 && NAME, REC->minus < 0 && NAME",
	  "1 0 ?(minus=-22)" },
	{ "\"%s %s\", __print_array(__get_rel_dynamic_array(ports), 9, sizeof(u16)), __print_hex(REC->comm, 2)",
	  "{0x50,0x1bb} 66 75" },
	{ "\"%pS %ps %ps %p %p %pe\", REC->big, REC->big, 16, 16, NULL, (long)REC->minus",
	  "schedule+0x5 schedule 0x10 0x10 (nil) -EINVAL" },
	{ "\"%pI4 %pi4 %pI6c %pISpc\", &REC->bytes[4], REC->bytes + 4, REC->bytes + 8, REC->bytes",
	  "10.0.0.1 010.000.000.001 fe80::ab [fe80::ab]:80" },
	{ "\"%pM %pUl %*phC\", REC->bytes + 4, REC->bytes + 8, 3, REC->comm",
	  "0a:00:00:01:fe:80 000080fe-0000-0000-0000-0000000000ab 66:75:6c" },
	{ "\"%*pbl %*pb %pa\", 64, REC->mask, 36, REC->mask, &REC->big",
	  "0-3,5,32 1,0000002f 0x8000000000001005" },
};

TEST(formats_follow_c_in_both_byte_orders)
{
	for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
		AUTO_FREE char *text = print(cases[i / 2][0], (struct trace_machine){ i % 2, 8 }, RAW_SIZE);

		assert_string_equal(text, cases[i / 2][1]);
	}
}

TEST(long_has_the_size_of_the_recorded_kernel)
{
	AUTO_FREE char *text = print("\"%lx %llx %d\", REC->big, -1UL, sizeof(long)",
				     (struct trace_machine){ false, 4 }, RAW_SIZE);

	assert_string_equal(text, "1005 ffffffff 4");
}

static void assert_prints_raw_fields(const char *print_format)
{
	AUTO_FREE char *text = print(print_format, (struct trace_machine){ false, 8 }, RAW_SIZE);

	assert_non_null(
		strstr(text, "[FAILED TO PARSE] minus=-22 big=9223372036854779909 comm=full path=/ab "));
}

TEST(what_cannot_be_compiled_prints_raw_fields)
{
	AUTO_BUFFER deep = { 0 }, doubling = { 0 };

	assert_prints_raw_fields("\"%s\", unknown_helper(REC->big)");
	assert_prints_raw_fields("\"%d %d\", 1");
	assert_prints_raw_fields("\"%n\", 1");
	assert_prints_raw_fields("\"%d\", REC->missing");
	buffer_add_string(&deep, "\"%d\", ");
	buffer_add_repeated(&deep, '(', 100000);
	assert_prints_raw_fields(buffer_string(&deep));
	buffer_add_string(&doubling, "\"%d\", ({ int a = REC->minus; ");
	for (int i = 0; i < 30; i++)
		buffer_add_string(&doubling, "int a = a + a + a + a; ");
	buffer_add_string(&doubling, "a; })");
	assert_prints_raw_fields(buffer_string(&doubling));
}

TEST(damaged_formats_and_short_samples_give_bounded_text)
{
	uint64_t seed = 1;

	for (int round = 0; round < 10000; round++) {
		AUTO_FREE char *format = copy_string(cases[next_random(&seed) % COUNT_OF(cases)][0]);
		size_t length = strlen(format);

		for (uint64_t changes = next_random(&seed) % 3; changes; changes--) {
			char replacement = format[next_random(&seed) % length];

			format[next_random(&seed) % length] = replacement;
		}

		AUTO_FREE char *text = print(format, (struct trace_machine){ round % 2, 8 },
					     1 + next_random(&seed) % RAW_SIZE);

		assert_between(strlen(text), 0, 1 << 16);
	}
}

TEST(a_cut_section_is_an_error)
{
	static const char section[] =
		TRACING_DATA_MAGIC "0.6\0\0\x08\0\x10\0\0header_page\0\0\0\0\0\0\0\0\0"
				   "header_event\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

	for (size_t size = 1; size <= sizeof(section); size++) {
		AUTO_TRACE_CATALOG catalog = { 0 };
		struct error *error =
			trace_catalog_parse(&catalog, (struct span){ (uint8_t *)section, size }, NULL);

		assert_int_equal(error_discard(error), size < sizeof(section));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formats_follow_c_in_both_byte_orders),
		cmocka_unit_test(long_has_the_size_of_the_recorded_kernel),
		cmocka_unit_test(what_cannot_be_compiled_prints_raw_fields),
		cmocka_unit_test(damaged_formats_and_short_samples_give_bounded_text),
		cmocka_unit_test(a_cut_section_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
