#include "output/export/format.h"

#include "analysis/profile/wall_time.h"
#include "base/escape.h"
#include "perfdata/off_cpu.h"

static const struct export_format formats[] = {
	{ "pprof", "profile.pb.gz", .write_profile = export_pprof, .is_binary = true },
	{ "speedscope", "profile.speedscope.json", .write_profile = export_speedscope,
	  .holds_one_event = true },
	{ "firefox", "profile.firefox.json", .write_samples = export_firefox, .holds_one_event = true },
	{ "trace-event", "trace.json", .write_samples = export_trace_events },
	{ "jsonl", "-", .write_samples = export_json_lines },
	{ "csv", "-", .write_samples = export_csv },
	{ "sqlite", "profile.sqlite", .write_samples = export_sqlite, .is_binary = true },
	{ "gmon", "gmon.out", .write_samples = export_gmon, .holds_one_event = true, .is_binary = true },
};

struct error *export_format_find(const char *name, const struct export_format **out)
{
	AUTO_STRING_LIST names = { 0 };
	AUTO_BUFFER list = { 0 };

	for (*out = formats; *out < formats + COUNT_OF(formats); ++*out) {
		if (name && text_equal((*out)->name, name))
			return NULL;
		string_list_add(&names, (*out)->name);
	}
	string_list_join(&names, ", ", &list);
	return error_usage("--format must be one of %s", buffer_string(&list));
}

bool export_event_is_time(const char *name)
{
	static const char *const clocks[] = { "cpu-clock", "task-clock", OFF_CPU_EVENT_NAME,
					      WALL_TIME_EVENT_NAME };

	for (size_t i = 0; i < COUNT_OF(clocks); i++)
		if (text_starts_with(name, clocks[i]))
			return true;
	return false;
}

void export_add_json(struct buffer *out, const char *text)
{
	if (!text) {
		buffer_add_string(out, "null");
		return;
	}
	buffer_add_char(out, '"');
	escape_json_document(out, text, strlen(text));
	buffer_add_char(out, '"');
}
