// Picks the candidates of each trial.
#include "tools/clcc/tune/forecast.h"
#include "tools/clcc/tune/tuner.h"

// A layer is timed only while the next one does not swallow it. So a trial's layers agree on which of them fuse, and
// trials take these patterns in turn.
typedef enum { FUSE_AS_BEST, FUSE_NONE, FUSE_IN_WINDOWS, FUSE_IN_PRODUCTS } Pattern;
static const Pattern patterns[] = {FUSE_AS_BEST, FUSE_NONE,        FUSE_IN_WINDOWS,
                                   FUSE_AS_BEST, FUSE_IN_PRODUCTS, FUSE_AS_BEST};

static bool wants_fusion(const Layer *layer, Pattern pattern) {
    if (pattern == FUSE_AS_BEST || layer->chain)
        return (layer->inherited && layer->inherited->state == UNTRIED ? layer->inherited : layer->best)->fuses;
    const Problem *problem = layer->problems.items[0];
    return can_host_stage(problem) && pattern == (is_depthwise(problem) ? FUSE_IN_WINDOWS : FUSE_IN_PRODUCTS);
}

static Candidate *next_candidate(Tuner *tuner, Layer *layer, Candidate *leader, bool fuses) {
    if (layer->tries >= tuner->options.tries)
        return nullptr;
    bool takes_any = tuner->options.sweeps_local_sizes;
    for (int i = 0; i < layer->queue.count; i++)
        if (layer->queue.items[i]->state == UNTRIED && (takes_any || layer->queue.items[i]->fuses == fuses))
            return layer->queue.items[i];
    if (takes_any)
        return nullptr;
    add_neighbours(&tuner->space, leader);
    return most_promising(tuner->context, layer, fuses);
}

static void enter(Tuner *tuner, Trial *trial, Candidate *candidate) {
    trial->choices[find_layer(&tuner->space, candidate->layer->key)] = candidate;
    PUSH(tuner->context, trial->newcomers, candidate);
    candidate->state = PENDING;
    study(tuner->context, candidate);
}

void take_best(const Tuner *tuner, Trial *trial) {
    for (int i = 0; i < tuner->space.layers.count; i++)
        trial->choices[i] = tuner->space.layers.items[i]->best;
}

static void pick_for_pattern(Tuner *tuner, Trial *trial, Pattern pattern) {
    for (int i = 0; i < tuner->space.layers.count; i++) {
        Layer *layer = tuner->space.layers.items[i];
        bool fuses = wants_fusion(layer, pattern);
        trial->choices[i] = layer->best_by_fusion[fuses] ? layer->best_by_fusion[fuses] : layer->best;
        Candidate *candidate = next_candidate(tuner, layer, trial->choices[i], fuses);
        if (candidate) {
            layer->tries++;
            enter(tuner, trial, candidate);
        }
    }
}

// The other layers stay unfused where they can, so that none swallows a suspect.
static void pick_suspects(Tuner *tuner, Trial *trial, CandidateList group) {
    for (int i = 0; i < tuner->space.layers.count; i++) {
        const Layer *layer = tuner->space.layers.items[i];
        trial->choices[i] = layer->best_by_fusion[0] ? layer->best_by_fusion[0] : layer->best;
    }
    for (int i = 0; i < group.count; i++)
        enter(tuner, trial, group.items[i]);
}

bool plan_trial(Tuner *tuner, Trial *trial) {
    if (tuner->suspects.count)
        pick_suspects(tuner, trial, tuner->suspects.items[--tuner->suspects.count]);
    for (int i = 0; i < COUNT_OF(patterns) && !trial->newcomers.count; i++)
        pick_for_pattern(tuner, trial,
                         tuner->options.sweeps_local_sizes ? FUSE_AS_BEST
                                                           : patterns[tuner->turn++ % COUNT_OF(patterns)]);
    return trial->newcomers.count > 0;
}
