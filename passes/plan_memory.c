// Shares one block of memory among the scratch buffers, by lifetime. The largest are placed first, each in the lowest
// gap that is free for all its life.
#include "passes/passes.h"

#include "support/integers.h"

#include <stdlib.h>

// A cache line or more on every device, and enough for the widest vector.
enum { ALIGNMENT = 128 };

typedef struct {
    Buffer *buffer;
    int first, last; // launches
    int64_t size;
} Lifetime;

typedef LIST(const Lifetime *) LifetimeList;

static void use_at(Lifetime *lifetimes, Buffer *buffer, int launch) {
    Lifetime *lifetime = &lifetimes[buffer->id];
    if (buffer->kind != BUFFER_SCRATCH)
        return;
    if (!lifetime->buffer)
        *lifetime = (Lifetime){buffer, launch, launch, round_up(buffer_bytes(buffer), ALIGNMENT)};
    lifetime->last = launch;
}

static int largest_first(const void *left, const void *right) {
    const Lifetime *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return a->buffer ? b->buffer->id - a->buffer->id : 0;
}

static int lowest_first(const void *left, const void *right) {
    int64_t a = (*(const Lifetime *const *)left)->buffer->offset, b = (*(const Lifetime *const *)right)->buffer->offset;
    return (a > b) - (a < b);
}

// `placed` lists, for each launch, what is placed so far and live then.
static int64_t lowest_gap(Context *context, const Lifetime *lifetime, const LifetimeList *placed) {
    LifetimeList others = {0};
    for (int launch = lifetime->first; launch <= lifetime->last; launch++)
        for (int i = 0; i < placed[launch].count; i++)
            if (launch == lifetime->first || placed[launch].items[i]->first == launch)
                PUSH(context, others, placed[launch].items[i]);
    if (others.count)
        qsort(others.items, (size_t)others.count, sizeof others.items[0], lowest_first);
    int64_t offset = 0;
    for (int i = 0; i < others.count && others.items[i]->buffer->offset < offset + lifetime->size; i++)
        offset = max64(offset, others.items[i]->buffer->offset + others.items[i]->size);
    release(context, others.items);
    return offset;
}

void plan_memory(Program *program) {
    Context *context = program->graph->context;
    int count = program->buffers.count;
    Lifetime *lifetimes = NEW_ARRAY(context, Lifetime, count);
    for (int launch = 0; launch < program->launches.count; launch++) {
        const Kernel *kernel = program->launches.items[launch].kernel;
        for (int i = 0; i < kernel->reads.count; i++)
            use_at(lifetimes, kernel->reads.items[i], launch);
        for (int i = 0; i < kernel->stores.count; i++)
            use_at(lifetimes, kernel->stores.items[i].place.buffer, launch);
    }
    qsort(lifetimes, (size_t)count, sizeof *lifetimes, largest_first);

    LifetimeList *placed = NEW_ARRAY(context, LifetimeList, program->launches.count);
    int64_t *live_bytes = NEW_ARRAY(context, int64_t, program->launches.count);
    for (const Lifetime *lifetime = lifetimes; lifetime < lifetimes + count && lifetime->buffer; lifetime++) {
        lifetime->buffer->offset = lowest_gap(context, lifetime, placed);
        program->scratch_bytes = max64(program->scratch_bytes, lifetime->buffer->offset + lifetime->size);
        for (int launch = lifetime->first; launch <= lifetime->last; launch++) {
            PUSH(context, placed[launch], lifetime);
            live_bytes[launch] += lifetime->size;
            program->peak_live_bytes = max64(program->peak_live_bytes, live_bytes[launch]);
        }
    }
}
