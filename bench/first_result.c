// Times a linked plan, with default options, from the start of main to its first result. bench/startup.py builds it.
// It reads the input's bytes from one file, writes the output's to another, and prints JSON.
#include "model.h"
#include "runtime/clock.h"

#include <stdio.h>

enum { ORDINARY_RUNS = 9 };
static float input[INPUT_COUNT], output[OUTPUT_COUNT];

// getrusage would count the memory of the parent too.
static double peak_megabytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    double kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        sscanf(line, "VmHWM: %lf", &kibibytes);
    fclose(status);
    return kibibytes * 1024 / 1e6;
}

int main(int count, char **arguments) {
    FILE *from = count == 3 ? fopen(arguments[1], "rb") : NULL, *to = from ? fopen(arguments[2], "wb") : NULL;
    if (!to || !fread(input, sizeof input, 1, from))
        return 2;

    double start = clock_ms();
    clcc_error error;
    clcc_instance *net;
    if (model_create(&(clcc_options){.error = &error}, &net) != CLCC_OK || model_run(net, input, output) != CLCC_OK) {
        fprintf(stderr, "%s\n", net ? clcc_last_error(net) : error.message);
        return 1;
    }
    double first_result_ms = lap_ms(&start);
    int failed = !fwrite(output, sizeof output, 1, to) || fclose(to) != 0;

    printf("{\"runs_ms\": [");
    for (int run = 0; run < ORDINARY_RUNS; run++) {
        start = clock_ms();
        failed |= model_run(net, input, output) != CLCC_OK;
        printf("%s%f", run ? ", " : "", lap_ms(&start));
    }
    const clcc_info *info = clcc_describe(net);
    printf("], \"first_result_ms\": %f, \"context_ms\": %f, \"upload_ms\": %f, \"program_ms\": %f, "
           "\"peak_mb\": %f, \"program\": \"%s\"}\n",
           first_result_ms, info->context_ms, info->upload_ms, info->program_ms, peak_megabytes(), info->program);
    clcc_destroy(net);
    return failed;
}
