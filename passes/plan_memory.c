// Shares one block of memory among the scratch buffers, by lifetime. The largest are placed first, each in the lowest
// gap that is free for all its life. Weights lie one after the other.
#include "passes/passes.h"

#include "support/integers.h"

#include <stdlib.h>

// A cache line or more on every device, and enough for the widest vector.
constexpr int ALIGNMENT = 128;
// OpenCL promises allocations of 128 MiB, so weights are spread over blocks of that size where they can be.
constexpr int WEIGHT_BLOCK_BYTES = 128 << 20;

typedef struct {
    Buffer *buffer;
    int first, last; // launches
    int64_t size;
} Lifetime;

typedef struct {
    int64_t start, end;
} Range;

// In order, and never touching.
typedef LIST(Range) Ranges;

// A node of a binary tree over the launches. With it, thousands of buffers that live together cost no more each than a
// few.
typedef struct Period {
    int first, last;
    Ranges throughout, sometime; // taken for all of the period, and not its parent's; taken within it
    struct Period *halves;
} Period;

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

static Period make_period(Context *context, int first, int last) {
    Period period = {.first = first, .last = last};
    if (first < last) {
        period.halves = NEW_ARRAY(context, Period, 2);
        period.halves[0] = make_period(context, first, (first + last) / 2);
        period.halves[1] = make_period(context, (first + last) / 2 + 1, last);
    }
    return period;
}

static void add_range(Context *context, Ranges *ranges, Range range) {
    Ranges sum = {};
    int i = 0;
    for (; i < ranges->count && ranges->items[i].end < range.start; i++)
        PUSH(context, sum, ranges->items[i]);
    for (; i < ranges->count && ranges->items[i].start <= range.end; i++)
        range = (Range){min64(range.start, ranges->items[i].start), max64(range.end, ranges->items[i].end)};
    PUSH(context, sum, range);
    for (; i < ranges->count; i++)
        PUSH(context, sum, ranges->items[i]);
    release(context, ranges->items);
    *ranges = sum;
}

static bool meets(const Lifetime *lifetime, const Period *period) {
    return lifetime->first <= period->last && period->first <= lifetime->last;
}

static bool covers(const Lifetime *lifetime, const Period *period) {
    return lifetime->first <= period->first && period->last <= lifetime->last;
}

static void occupy(Context *context, Period *period, const Lifetime *lifetime) {
    if (!meets(lifetime, period))
        return;
    Range range = {lifetime->buffer->offset, lifetime->buffer->offset + lifetime->size};
    add_range(context, &period->sometime, range);
    if (covers(lifetime, period))
        add_range(context, &period->throughout, range);
    else
        for (int half = 0; half < 2; half++)
            occupy(context, &period->halves[half], lifetime);
}

// Moves the offset past what is in its way. It is free only if it does not move.
static int64_t skip_taken(const Period *period, const Lifetime *lifetime, int64_t offset) {
    if (!meets(lifetime, period))
        return offset;
    Ranges taken = covers(lifetime, period) ? period->sometime : period->throughout;
    for (int i = 0; i < taken.count && taken.items[i].start < offset + lifetime->size; i++)
        offset = max64(offset, taken.items[i].end);
    for (int half = 0; half < 2 && !covers(lifetime, period); half++)
        offset = skip_taken(&period->halves[half], lifetime, offset);
    return offset;
}

static int64_t lowest_gap(const Period *run, const Lifetime *lifetime) {
    int64_t offset = 0;
    for (int64_t next; (next = skip_taken(run, lifetime, offset)) > offset;)
        offset = next;
    return offset;
}

static void place_weights(Program *program) {
    int block = 0;
    int64_t end = 0;
    // Buffers were made from the outputs back, and weights lie best in the order of their use.
    for (int id = program->buffers.count - 1; id >= 0; id--) {
        Buffer *buffer = program->buffers.items[id];
        if (buffer->kind != BUFFER_WEIGHTS || is_image(buffer))
            continue;
        int64_t size = round_up(buffer_bytes(buffer), ALIGNMENT);
        if (end > 0 && end + size > WEIGHT_BLOCK_BYTES) {
            block++;
            end = 0;
        }
        buffer->block = block;
        buffer->offset = end;
        end += size;
    }
}

void plan_memory(Program *program) {
    place_weights(program);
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

    Period run = make_period(context, 0, program->launches.count - 1);
    int64_t *live_changes = NEW_ARRAY(context, int64_t, program->launches.count + 1), live_bytes = 0;
    for (const Lifetime *lifetime = lifetimes; lifetime < lifetimes + count && lifetime->buffer; lifetime++) {
        lifetime->buffer->offset = lowest_gap(&run, lifetime);
        occupy(context, &run, lifetime);
        program->scratch_bytes = max64(program->scratch_bytes, lifetime->buffer->offset + lifetime->size);
        live_changes[lifetime->first] += lifetime->size;
        live_changes[lifetime->last + 1] -= lifetime->size;
    }
    for (int launch = 0; launch < program->launches.count; launch++) {
        live_bytes += live_changes[launch];
        program->peak_live_bytes = max64(program->peak_live_bytes, live_bytes);
    }
}
