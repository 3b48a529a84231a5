// A Gaussian process over the logarithm of the time. Its prior is the cost model, and it expects schedules that look
// alike to stray from that model alike. The pick is the least mean minus deviation, so it starts in the model's order,
// then favours the neighbours of what was fast and the regions that nothing has tried.
//
// A candidate's `projection` is its covariance with the studied ones, solved against their Cholesky factor. The rows of
// that factor are the studied candidates' own projections, and each new one adds a single entry to every projection.
#include "tools/clcc/tune/forecast.h"

#include <math.h>

// Variances are in units of that of the unexplained part, whose size is fitted to the timings.
constexpr double offset_variance = 9;
constexpr double slope_variance = 1;
constexpr double noise_variance = 0.02;
constexpr double first_deviation = 0.25;
constexpr double trust_in_model = 0.8;
constexpr double distance_scale = 6; // in doublings of a field
constexpr double worst_logarithm = 1.2;

static double expected_logarithm(const Candidate *candidate) {
    return fmax(fmin(log(candidate->estimate / candidate->layer->least_estimate), 2), -2);
}

static double covariance(const Candidate *a, const Candidate *b) {
    float distance = 0;
    for (int i = 0; i < FEATURE_COUNT; i++) {
        float gap = fabsf(a->features[i] - b->features[i]);
        distance += gap < 2.5F ? gap : 2.5F;
    }
    return offset_variance + slope_variance * expected_logarithm(a) * expected_logarithm(b) +
           exp(-distance / distance_scale);
}

static double dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void project(Context *context, Candidate *candidate, int count) {
    for (int i = candidate->projection.count; i < count; i++) {
        const Candidate *other = candidate->layer->studied.items[i];
        double rest = covariance(candidate, other) - dot(candidate->projection.items, other->projection.items, i);
        PUSH(context, candidate->projection,
             other == candidate ? sqrt(rest + noise_variance) : rest / other->projection.items[i]);
    }
}

// Each time is made to cover all that any candidate swallows, as the cost model's does. Returns the fitted deviation.
// A candidate that is still being tried surprises no one, but it steers the other picks of its round away from it.
static double measure_surprises(Context *context, const Layer *layer, double *surprises) {
    double most_saved = 0, squares = 3 * first_deviation * first_deviation, count = 3;
    for (int i = 0; i < layer->studied.count; i++)
        most_saved = fmax(most_saved, saved_ms(layer->studied.items[i]));
    double best_ms = net_ms(layer->best) + most_saved;
    for (int i = 0; i < layer->studied.count; i++) {
        Candidate *candidate = layer->studied.items[i];
        project(context, candidate, i + 1);
        if (candidate->state < TIMED || best_ms <= 0)
            continue;
        double ms = candidate->state == FAILED ? INFINITY : net_ms(candidate) + most_saved;
        double seen = fmax(fmin(log(ms / best_ms), worst_logarithm), -worst_logarithm);
        const double *row = candidate->projection.items;
        surprises[i] = (seen - trust_in_model * expected_logarithm(candidate) - dot(row, surprises, i)) / row[i];
        squares += surprises[i] * surprises[i];
        count++;
    }
    return sqrt(squares / count);
}

Candidate *most_promising(Context *context, Layer *layer, bool fuses) {
    int count = layer->studied.count;
    double *surprises = NEW_ARRAY(context, double, count), least = INFINITY;
    double deviation = measure_surprises(context, layer, surprises);
    Candidate *pick = nullptr;
    for (int i = 0; i < layer->pool.count; i++) {
        Candidate *candidate = layer->pool.items[i];
        if (candidate->is_studied || candidate->fuses != fuses)
            continue;
        project(context, candidate, count);
        const double *row = candidate->projection.items;
        double mean = trust_in_model * expected_logarithm(candidate) + dot(row, surprises, count);
        double bound = mean - deviation * sqrt(fmax(covariance(candidate, candidate) - dot(row, row, count), 0));
        if (bound < least) {
            least = bound;
            pick = candidate;
        }
    }
    release(context, surprises);
    return pick;
}
