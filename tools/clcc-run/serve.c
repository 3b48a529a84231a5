// --on-demand, which lets the tuner build many plans side by side and then time them one at a time.
#include "tools/clcc-run/job.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *exit_on_hangup(void *unused) {
    (void)unused;
    while (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1) < 0)
        continue;
    _exit(EXIT_SUCCESS);
}

void end_with_input(Context *context) {
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, exit_on_hangup, NULL) != 0)
        fail(context, "cannot start a thread");
    pthread_detach(watcher);
}

void serve(Job *job) {
    print_result(job);
    for (char line[16]; fgets(line, sizeof line, stdin); print_result(job)) {
        if (strcmp(line, "bench\n") == 0)
            bench(job);
        else if (strcmp(line, "profile\n") == 0)
            profile(job);
        else if (strcmp(line, "compare\n") == 0 && job->request->expected_folder)
            compare_outputs(job);
        else
            fail(job->context, "--on-demand takes the lines 'bench', 'profile' and, with --expect, 'compare'");
    }
}
