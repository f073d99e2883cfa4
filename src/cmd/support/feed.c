#include "cmd/support/feed.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/file.h"

enum { FADING_KEEPS = 7, FADING_OF = 8 };

static void note_progress(void *context, uint64_t done, uint64_t total)
{
	((struct feed *)context)->percent = total ? 100.0 * (double)done / (double)total : -1;
}

static struct error *count_lost(void *context, struct item *item, UNUSED struct buffer *output)
{
	const struct record *record = item->record;

	/* An id, and the count. */
	if (record->type == PERF_RECORD_LOST && record_body_size(record) >= 2 * sizeof(uint64_t))
		((struct feed *)context)->lost_samples += load_u64(record->body + sizeof(uint64_t));
	return NULL;
}

static struct error *stop_if_unwanted(void *feed, UNUSED struct buffer *output)
{
	return ((struct feed *)feed)->is_unwanted ? error_stop() : NULL;
}

static void *run(void *context)
{
	struct feed *feed = context;
	struct consumer watcher = { feed, .commit_output = stop_if_unwanted };

	if (feed->reader->recording->is_pipe_mode) {
		watcher.record_types[PERF_RECORD_LOST] = true;
		watcher.commit = count_lost;
	}
	feed->error = reader_count(feed->reader, &watcher);
	eventfd_write(feed->ended, 1);
	return NULL;
}

struct error *feed_start(struct feed *feed, struct reader *reader)
{
	*feed = (struct feed){ eventfd(0, EFD_CLOEXEC), -1, .reader = reader };
	reader->options.progress = note_progress;
	reader->options.progress_context = feed;
	int code = feed->ended < 0 ? errno : pthread_create(&feed->thread, NULL, run, feed);

	if (!code)
		return NULL;
	descriptor_close(&feed->ended);
	return error_system(code, "cannot start a thread");
}

bool feed_wait(const struct feed *feed, int milliseconds)
{
	return poll(&(struct pollfd){ feed->ended, POLLIN }, 1, milliseconds) > 0;
}

struct error *feed_finish(struct feed *feed)
{
	feed->is_unwanted = true;
	pthread_join(feed->thread, NULL);
	descriptor_close(&feed->ended);
	if (feed->error && feed->error->kind == ERROR_STOP)
		error_discard(TAKE(feed->error));
	return TAKE(feed->error);
}

static void fade(struct ledger *ledger, uint32_t kept)
{
	ledger_decay(ledger, kept, FADING_OF);
	/* Tables come and go in ever other sizes, and the holes that they leave would add up. */
	malloc_trim(0);
}

void feed_fade(struct ledger *ledger, bool forgets_at_once)
{
	fade(ledger, forgets_at_once ? 0 : FADING_KEEPS);
}

struct profile *feed_take_and_fade(struct ledger *ledger, bool forgets_at_once)
{
	struct profile *profile = (forgets_at_once ? ledger_take_profile : ledger_profile)(ledger);

	fade(ledger, forgets_at_once ? FADING_OF : FADING_KEEPS);
	return profile;
}
