#include "events/forms/form.h"
#include "events/libpfm.h"

struct error *event_form_libpfm_name(struct event_list *list, struct event_text *text)
{
	struct event_catalog *catalog = event_list_catalog(list);
	struct perf_event_attr encoded;
	bool is_known;

	TRY(libpfm_encode(catalog, text->head, &encoded, &is_known));
	if (!is_known)
		return NULL;
	struct event_request *request = event_list_add(list, encoded.type, encoded.config);

	request->attribute.config1 = encoded.config1;
	request->attribute.config2 = encoded.config2;
	if (encoded.exclude_user || encoded.exclude_kernel) {
		request->attribute.exclude_user = encoded.exclude_user;
		request->attribute.exclude_kernel = encoded.exclude_kernel;
		request->attribute.exclude_hv = 1;
		request->has_privilege_levels = true;
	}
	VECTOR_FOR_EACH (pmu, &catalog->pmus)
		if ((*pmu)->type == encoded.type)
			request->pmu = *pmu;
	return event_text_refuse_terms(text);
}
