#include "base/pieces.h"

#include "base/parallel.h"

enum { FULL_PIECE_BYTES = 1 << 20, MOST_PARKED_BYTES = 16 << 20 };

struct piece_queue {
	piece_maker *make;
	void *context;
	struct sink sink;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t advanced;
	size_t count, begun;
	size_t turn; /* only this piece may be written, by its maker or by the thread that wrote the last */
	struct parked_text {
		struct buffer text;
		bool is_whole;
	} * parked; /* by piece: those that were ready before their turn */
	size_t parked_bytes;
	struct error *error;
};

struct error *piece_flush_if_full(struct piece *piece)
{
	struct piece_queue *queue = piece->queue;

	if (piece->text.size < FULL_PIECE_BYTES)
		return NULL;
	pthread_mutex_lock(&queue->lock);
	while (queue->turn != piece->index && !queue->error)
		pthread_cond_wait(&queue->advanced, &queue->lock);
	bool has_failed = queue->error;

	pthread_mutex_unlock(&queue->lock);
	return has_failed ? error_stop() : sink_flush(&queue->sink, &piece->text);
}

/* Writes the piece, and those after it that are parked. Called and left with the lock held. */
static void write_due(struct piece_queue *queue, struct buffer *text)
{
	while (!queue->error) {
		pthread_mutex_unlock(&queue->lock);
		struct error *error = sink_flush(&queue->sink, text);

		pthread_mutex_lock(&queue->lock);
		queue->error = error_first(queue->error, error);
		struct parked_text *next = &queue->parked[++queue->turn];

		if (!next->is_whole)
			break;
		buffer_deinit(text);
		*text = next->text;
		queue->parked_bytes -= text->size;
		next->text = (struct buffer){ 0 };
	}
}

static void make_pieces(void *context, unsigned thread)
{
	struct piece_queue *queue = context;
	struct piece piece = { .thread = thread, .queue = queue };
	HOLD_LOCK(&queue->lock);

	while (!queue->error && queue->begun < queue->count) {
		if (queue->parked_bytes > MOST_PARKED_BYTES) {
			pthread_cond_wait(&queue->advanced, &queue->lock);
			continue;
		}
		piece.index = queue->begun++;
		pthread_mutex_unlock(&queue->lock);
		struct error *error = queue->make(queue->context, &piece);

		pthread_mutex_lock(&queue->lock);
		queue->error = error_first(queue->error, error);
		if (piece.index == queue->turn) {
			write_due(queue, &piece.text);
		} else {
			queue->parked[piece.index] = (struct parked_text){ piece.text, true };
			queue->parked_bytes += piece.text.size;
			piece.text = (struct buffer){ 0 };
		}
		pthread_cond_broadcast(&queue->advanced);
	}
	buffer_deinit(&piece.text);
}

struct error *pieces_write(unsigned jobs, size_t count, piece_maker *make, void *context, struct sink *sink)
{
	AUTO_FREE struct parked_text *parked = NEW_ARRAY(struct parked_text, count + 1);
	struct piece_queue queue = {
		make,  context,		*sink, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
		count, .parked = parked
	};

	parallel_run((unsigned)MINIMUM((size_t)jobs, count ?: 1), make_pieces, &queue);
	for (size_t i = 0; i < count; i++)
		buffer_deinit(&parked[i].text);
	pthread_cond_destroy(&queue.advanced);
	pthread_mutex_destroy(&queue.lock);
	return queue.error;
}
