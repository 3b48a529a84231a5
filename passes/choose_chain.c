// Names a chain for tuning files, and picks its group, its tile and its parts.
#include "passes/chain.h"

#include "passes/tuning.h"
#include "support/integers.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

constexpr int MOST_THREADS = 1024;
constexpr int MOST_PARTS = 32;
constexpr int MOST_ROWS = 32;

static const char *chain_key(Context *context, const Chain *chain, const Target *target) {
    static const char *const step_names[] = {"in", "pool", "product", "softmax", "depthwise"};
    const Problem *window = &chain->window;
    Text key = {.context = context};
    bool is_half = chain->steps[chain->step_count - 1].operand_size == 2;
    text_print(&key, "%s %s chain", target->name, type_name(is_half ? TYPE_F16 : TYPE_F32));
    if (is_tiled(chain))
        text_print(&key, " images=%" PRId64 " size=%" PRId64 "x%" PRId64 " stride=%" PRId64 "x%" PRId64, window->images,
                   window->size[HEIGHT], window->size[WIDTH], window->strides[HEIGHT], window->strides[WIDTH]);
    else
        text_print(&key, " batch=%" PRId64 " rows=%" PRId64, chain->batch, chain->rows);
    for (const ChainStep *step = chain->steps; step < chain->steps + chain->step_count; step++) {
        text_print(&key, " %s=", step_names[step->kind]);
        if (step->kind == STEP_POOL || step->kind == STEP_DEPTHWISE)
            text_print(&key, "%" PRId64 "x", step->depth);
        text_print(&key, "%" PRId64, step->columns);
    }
    return text_string(&key);
}

const char *chain_schedule_text(Context *context, const Chain *chain) {
    return format(context, "%sh0=%d m0=%d split=%d local=%dx1x1", chain->is_forced ? "fuse=1 " : "", chain->tile[0],
                  chain->tile[1], chain->parts, chain->threads);
}

static bool allows(int forced, int value) {
    return forced == UNSET || forced == value;
}

typedef struct {
    Schedule forced;
    const Architecture *architecture;
    Chain best;
    double least;
} Search;

static void try_tile(Search *search, Chain trial, int height, int width) {
    const Schedule *forced = &search->forced;
    if (!allows(forced->h0, height) || !allows(forced->m0, width))
        return;
    trial.tile[0] = height;
    trial.tile[1] = width;
    for (trial.threads = 128; trial.threads <= MOST_THREADS; trial.threads *= 2) {
        for (trial.parts = 1; trial.parts <= MOST_PARTS; trial.parts *= 2) {
            if (!allows(forced->local[0], trial.threads) || !allows(forced->split, trial.parts))
                continue;
            double time = lay_out_chain(&trial, search->architecture);
            if (time < search->least) {
                search->least = time;
                search->best = trial;
            }
        }
    }
}

static void try_tiles(Search *search, const Chain *chain) {
    // Each fills its rows exactly, since the last step stores them all.
    static const int pixels[][2] = {{2, 2}, {1, 4}, {2, 4}, {4, 4}};
    try_tile(search, *chain, 1, 1);
    if (is_tiled(chain)) {
        for (int i = 0; i < COUNT_OF(pixels); i++)
            try_tile(search, *chain, pixels[i][0], pixels[i][1]);
    } else if (chain->steps[0].kind != STEP_POOL && chain->rows > 1) {
        for (int rows = 4; rows <= min64(chain->rows + 3, MOST_ROWS); rows += 4)
            try_tile(search, *chain, rows / 4, 4);
    }
}

double fit_chain(Chain *chain, const Schedule *forced, const Architecture *architecture) {
    Search search = {*forced, architecture, *chain, INFINITY};
    try_tiles(&search, chain);
    *chain = search.best;
    return search.least;
}

double choose_chain(Context *context, Chain *chain, double apart, const CompileOptions *options) {
    const Architecture *architecture = options->target->architecture;
    chain->key = chain_key(context, chain, options->target);
    int fuse = tuning_find(options->chain_tuning, chain->key).fuse;
    if (fuse == 0)
        return 0;
    chain->is_forced = fuse == 1;
    // The layout that a file asks for has no say in which chains there are.
    Schedule unset = unset_schedule(), forced = tuning_find(options->tuning, chain->key);
    double saved = apart - fit_chain(chain, &unset, architecture);
    bool has_line = chain->is_forced || memcmp(&forced, &unset, sizeof unset) != 0;
    if (has_line && isinf(fit_chain(chain, &forced, architecture)))
        fail(context,
             "the tuning file's schedule for '%s' cannot run: a chain takes local=128x1x1 to 1024x1x1 and split=1 to "
             "32, in powers of two, and a tile that fits in local memory",
             chain->key);
    chain->reason = has_line ? "the tuning file" : "the cost model finds it quicker than its layers apart";
    return chain->is_forced ? INFINITY : saved;
}
