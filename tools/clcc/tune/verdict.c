// Turns what happened to a whole plan into what is known of its candidates.
#include "tools/clcc/tune/tuner.h"

#include <math.h>
#include <string.h>

constexpr int MOST_SUSPECT_GROUPS = 4;

typedef struct {
    double ms;
    int uses;
} Charge;

void calibrate(Tuner *tuner) {
    const Trial *standard = &tuner->trials[0];
    size_t launches = json_array_size(json_object_get(standard->accounts, "launches"));
    double kernels_ms = 0;
    for (size_t i = 0; i < launches; i++)
        kernels_ms += standard->launch_ms[i];
    if (kernels_ms <= 0)
        fail(tuner->context, "the driver gives no times for its kernels, so there is nothing to compare");
    if (tuner->standard_ms == 0) {
        tuner->standard_ms = kernels_ms;
        tuner->gap_ms = fmax(standard->run_ms - kernels_ms, 0) / (double)launches;
    }
    tuner->scale = tuner->standard_ms / kernels_ms;
    // A CPU's kernels take the host's own cores.
    if (!tuner->workshop.board->is_cpu)
        tuner->enqueue_ms = json_number_value(json_object_get(standard->reply, "enqueue_ms")) / (double)launches;
}

// Somewhat more than the longer of the device's time and the host's, as in the cost model.
static double launch_cost_ms(const Tuner *tuner, double kernel_ms) {
    return cbrt(pow(kernel_ms * tuner->scale + tuner->gap_ms, 3) + pow(tuner->enqueue_ms, 3));
}

static Charge charge_of(const Tuner *tuner, const Trial *trial, int layer) {
    Charge charge = {};
    size_t index;
    const json_t *entry;
    json_array_foreach(json_object_get(trial->accounts, "launches"), index, entry) {
        charge.ms += layer_in(entry, 0) == layer ? launch_cost_ms(tuner, trial->launch_ms[index]) : 0;
    }
    json_array_foreach(json_object_get(trial->accounts, "uses"), index, entry) {
        charge.uses += layer_in(entry, 0) == layer && layer_in(entry, 1) < 0;
    }
    return charge;
}

static void add_timing(const Tuner *tuner, const Trial *trial, int layer, Charge charge) {
    Candidate *candidate = trial->choices[layer];
    candidate->timings++;
    candidate->ms += (charge.ms / charge.uses - candidate->ms) / candidate->timings;
    candidate->swallowed.count = 0;
    size_t index;
    const json_t *use;
    json_array_foreach(json_object_get(trial->accounts, "uses"), index, use) {
        if (layer_in(use, 1) == layer && layer_in(use, 0) >= 0)
            PUSH(tuner->context, candidate->swallowed,
                 {tuner->space.layers.items[layer_in(use, 0)], 1.0 / charge.uses});
    }
}

static void settle(Tuner *tuner, Candidate *candidate, const char *failure) {
    tuner->settled += candidate->state != TIMED;
    candidate->state = failure ? FAILED : TIMED;
    candidate->failure = failure;
    if (!failure)
        return;
    tuner->failed++;
    fprintf(stderr, "dropped %s\t%s\n  because %.*s\n", candidate->layer->key, candidate->text,
            (int)strcspn(failure, "\n"), failure);
}

// One of the group is to blame.
static void suspect(Tuner *tuner, CandidateList group, const char *failure) {
    if (group.count == 1) {
        settle(tuner, group.items[0], failure);
        return;
    }
    int parts = tuner->options.jobs >= 2 * MOST_SUSPECT_GROUPS ? MOST_SUSPECT_GROUPS : 2;
    for (int part = 0; part < parts && part < group.count; part++) {
        CandidateList some = {};
        for (int i = part; i < group.count; i += parts)
            PUSH(tuner->context, some, group.items[i]);
        PUSH(tuner->context, tuner->suspects, some);
    }
}

static void queue_again(Tuner *tuner, Candidate *candidate) {
    candidate->state = UNTRIED;
    candidate->layer->tries--;
    PUSH(tuner->context, candidate->layer->queue, candidate);
}

// The new candidate whose kernel the runtime's message names, or null.
static Candidate *named_culprit(const Tuner *tuner, const Trial *trial) {
    size_t index;
    const json_t *launch;
    json_array_foreach(json_object_get(trial->accounts, "launches"), index, launch) {
        int layer = layer_in(launch, 0);
        const char *mention = format(tuner->context, " %s (", json_string_value(json_array_get(launch, 1)));
        if (layer >= 0 && trial->choices[layer]->state == PENDING && strstr(trial->failure, mention))
            return trial->choices[layer];
    }
    return nullptr;
}

// After wrong outputs, only the candidates that would win are worth clearing. The others are timed, but never chosen.
static void settle_wrong(Tuner *tuner, const Trial *trial) {
    const char *failure =
        format(tuner->context, "the outputs differ from the default plan's by %.2g, over --tolerance %.2g",
               trial->difference, tuner->options.tolerance);
    if (trial->newcomers.count == 1) {
        settle(tuner, trial->newcomers.items[0], failure);
        return;
    }
    CandidateList winners = {};
    for (int layer = 0; layer < tuner->space.layers.count; layer++) {
        Candidate *candidate = trial->choices[layer], *best = candidate->layer->best;
        Charge charge = charge_of(tuner, trial, layer);
        if (candidate->state != PENDING)
            continue;
        if (!charge.uses) {
            queue_again(tuner, candidate);
            continue;
        }
        add_timing(tuner, trial, layer, charge);
        if (best->state != TIMED || net_ms(candidate) < net_ms(best)) {
            PUSH(tuner->context, winners, candidate);
        } else {
            settle(tuner, candidate, nullptr);
            candidate->is_unchecked = true;
        }
    }
    if (winners.count == 1)
        PUSH(tuner->context, tuner->suspects, winners);
    else
        suspect(tuner, winners, failure);
}

void settle_trial(Tuner *tuner, Trial *trial) {
    Candidate *culprit = trial->failure ? named_culprit(tuner, trial) : nullptr;
    if (culprit) {
        settle(tuner, culprit, trial->failure);
    } else if (trial->failure) {
        suspect(tuner, trial->newcomers, trial->failure);
        return;
    } else if (trial->launch_ms && trial->difference > tuner->options.tolerance) {
        settle_wrong(tuner, trial);
        return;
    }
    for (int layer = 0; layer < tuner->space.layers.count; layer++) {
        Candidate *candidate = trial->choices[layer];
        Charge charge = trial->launch_ms && !culprit ? charge_of(tuner, trial, layer) : (Charge){};
        if (charge.uses) {
            add_timing(tuner, trial, layer, charge);
            settle(tuner, candidate, nullptr);
        } else if (candidate->state == PENDING) {
            queue_again(tuner, candidate);
        }
    }
}
