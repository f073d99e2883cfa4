#include "analysis/profile/sample_stream.h"

#include "analysis/profile/collector.h"

static struct error *commit(void *context, struct item *item, UNUSED struct buffer *output)
{
	struct sample_stream *stream = context;

	if (UNLIKELY(!stream->collector_state))
		stream->collector_state = stream->collector.worker_create(&stream->profile);
	return stream->receive(stream->context, item, profile_collector_count(stream->collector_state, item));
}

static void finish(void *context, UNUSED void *worker)
{
	struct sample_stream *stream = context;

	if (stream->collector_state)
		stream->collector.worker_finish(&stream->profile, TAKE(stream->collector_state));
}

struct consumer sample_stream_consumer(struct sample_stream *stream, sample_receiver *receive, void *context)
{
	stream->collector = profile_collector(&stream->profile);
	stream->receive = receive;
	stream->context = context;
	return (struct consumer){
		.context = stream, .needs = stream->collector.needs, .commit = commit, .worker_finish = finish
	};
}

void sample_stream_deinit(struct sample_stream *stream)
{
	profile_deinit(&stream->profile);
}
