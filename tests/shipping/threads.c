// Eight threads make and run instances of two models at once, with one cache folder. Each result must equal the one
// that its model gives alone afterwards.
#include "halves.h"
#include "singles.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 8, RUNS = 20 };

typedef struct {
    int uses_halves, failed;
    float y[SINGLES_OUT_Y_COUNT];
} Job;

static const char *cache_folder;
static pthread_barrier_t start;

static void run_job(Job *job) {
    float x[SINGLES_IN_X_COUNT];
    for (int i = 0; i < SINGLES_IN_X_COUNT; i++)
        x[i] = (float)i / 7;
    clcc_error error;
    clcc_instance *net;
    clcc_options options = {.error = &error, .cache_folder = cache_folder};
    job->failed = (job->uses_halves ? halves_create : singles_create)(&options, &net) != CLCC_OK;
    for (int run = 0; run < RUNS && !job->failed; run++)
        job->failed = (job->uses_halves ? halves_run : singles_run)(net, x, job->y) != CLCC_OK;
    if (job->failed)
        puts(net ? clcc_last_error(net) : error.message);
    clcc_destroy(net);
}

static void *run_with_the_others(void *job) {
    pthread_barrier_wait(&start);
    run_job(job);
    return NULL;
}

int main(int count, char **arguments) {
    cache_folder = arguments[count - 1];
    pthread_t threads[THREADS];
    Job jobs[THREADS], alone[] = {{.uses_halves = 0}, {.uses_halves = 1}};
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = alone[i % 2];
        pthread_create(&threads[i], NULL, run_with_the_others, &jobs[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    run_job(&alone[0]);
    run_job(&alone[1]);
    int equal = 0;
    for (int i = 0; i < THREADS; i++)
        equal += !jobs[i].failed && memcmp(&jobs[i], &alone[i % 2], sizeof(Job)) == 0;
    printf("%d equal; the models %s\n", equal, memcmp(alone[0].y, alone[1].y, sizeof jobs->y) ? "differ" : "agree");
    return 0;
}
