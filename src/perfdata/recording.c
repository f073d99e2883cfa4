#include "perfdata/recording.h"

#include <elf.h>
#include <sys/utsname.h>

const struct event *recording_event_by_id(const struct recording *recording, uint64_t id)
{
	const struct event_id *likely =
		&recording->events_by_low_bits[id % COUNT_OF(recording->events_by_low_bits)];

	return LIKELY(likely->id == id) ? likely->event : hash_table_get(&recording->events_by_id, id);
}

static inline const struct event *event_of(const struct recording *recording, const struct record *record,
					   bool swap)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	int word = is_sample ? recording->sample_id_word : recording->trailer_id_word;
	size_t size = record_body_size(record);

	if (recording->events.count == 1 || word < 0 || size / 8 < (size_t)word + is_sample)
		return recording->events.items[0];
	uint64_t id = load_u64(record->body + (is_sample ? (size_t)word * 8 : size - (size_t)word * 8));

	/* Records that the recorder made up itself carry no id. */
	return id ? recording_event_by_id(recording, swap ? __builtin_bswap64(id) : id) :
		    recording->events.items[0];
}

const struct event *recording_event_of(const struct recording *recording, const struct record *record)
{
	return event_of(recording, record, false);
}

const struct event *recording_event_of_foreign(const struct recording *recording, const struct record *record)
{
	return event_of(recording, record, true);
}

unsigned recording_machine(const struct recording *recording)
{
	static const struct {
		const char *prefix;
		unsigned machine;
	} machines[] = {
		{ "x86_64", EM_X86_64 }, { "i386", EM_386 }, { "i486", EM_386 },
		{ "i586", EM_386 },	 { "i686", EM_386 }, { "aarch64", EM_AARCH64 },
		{ "arm64", EM_AARCH64 }, { "arm", EM_ARM },  { "s390", EM_S390 },
		{ "ppc64", EM_PPC64 },	 { "ppc", EM_PPC },  { "riscv", EM_RISCV },
		{ "mips", EM_MIPS },
	};
	const char *name = recording->features.architecture;
	struct utsname host;

	if (!name)
		name = uname(&host) ? "" : host.machine;
	for (size_t i = 0; i < COUNT_OF(machines); i++)
		if (text_starts_with(name, machines[i].prefix))
			return machines[i].machine;
	return EM_NONE;
}
