#include "replay/sample_gate.h"

static struct error *find_event(const struct recording *recording, const char *option, const char *name,
				const struct event **out)
{
	return name ? error_prefix(recording_find_event(recording, name, out), "%s", option) : NULL;
}

struct error *sample_gate_init(struct sample_gate *gate, const struct gate_options *options,
			       const struct recording *recording)
{
	*gate = (struct sample_gate){ .shows_both = options->shows_both, .is_closed = options->opener };
	TRY(find_event(recording, "--switch-on", options->opener, &gate->opener));
	return find_event(recording, "--switch-off", options->closer, &gate->closer);
}
