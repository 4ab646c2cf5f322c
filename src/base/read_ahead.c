/* Runs a reader's source on a thread of its own, some reads ahead of the parser. A source is always
 * asked for VS_READ_SIZE bytes, so it gives the same bytes and the same failure either way. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/reader.h"

enum {
    CHUNKS = 8
};

/* The result of one read. */
typedef struct chunk {
    vs_status status;
    size_t size;
    uint8_t bytes[VS_READ_SIZE];
} chunk;

typedef struct queue {
    vs_source source;
    vs_error error; /* the thread's own */
    pthread_t thread;

    pthread_mutex_t lock; /* guards the counts and `is_closing` */
    pthread_cond_t changed;
    size_t filled; /* chunks so far; they are used in a ring */
    size_t taken;
    bool is_closing;
    chunk chunks[CHUNKS];
} queue;

static void *fill_chunks(void *argument)
{
    queue *ahead = argument;
    pthread_mutex_lock(&ahead->lock);
    for (bool has_more = true; has_more && !ahead->is_closing;) {
        if (ahead->filled - ahead->taken == CHUNKS) {
            pthread_cond_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        chunk *next = &ahead->chunks[ahead->filled % CHUNKS];
        pthread_mutex_unlock(&ahead->lock);
        next->size = 0;
        next->status = ahead->source.read(ahead->source.state, next->bytes, sizeof next->bytes,
                                          &next->size, &ahead->error);
        has_more = next->status == VS_OK && next->size > 0;
        pthread_mutex_lock(&ahead->lock);
        ahead->filled++;
        pthread_cond_signal(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

/* A reader does not call this again after a failure or the end. */
static vs_status take_chunk(void *state, uint8_t *bytes, size_t capacity, size_t *size,
                            vs_error *error)
{
    (void)capacity;
    queue *ahead = state;
    pthread_mutex_lock(&ahead->lock);
    while (ahead->taken == ahead->filled)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    const chunk *next = &ahead->chunks[ahead->taken % CHUNKS];
    pthread_mutex_unlock(&ahead->lock);
    if (next->status != VS_OK) {
        *error = ahead->error;
        return next->status;
    }
    *size = next->size;
    memcpy(bytes, next->bytes, next->size);

    /* Waking the thread for every chunk would cost more. */
    pthread_mutex_lock(&ahead->lock);
    if (ahead->filled - ++ahead->taken <= CHUNKS / 2)
        pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    return VS_OK;
}

static void close_queue(void *state)
{
    queue *ahead = state;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_closing = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    pthread_join(ahead->thread, NULL);
    ahead->source.close(ahead->source.state);
    free(ahead);
}

void vs_reader_read_ahead(vs_reader *reader, vs_reader *input)
{
    queue *ahead = calloc(1, sizeof *ahead);
    if (!ahead)
        return;
    ahead->source = reader->source;
    ahead->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    ahead->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    input->error = &ahead->error;
    if (pthread_create(&ahead->thread, NULL, fill_chunks, ahead) == 0) {
        reader->source = (vs_source){ahead, take_chunk, close_queue};
        return;
    }
    input->error = reader->error;
    free(ahead);
}
