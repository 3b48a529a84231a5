// Prints a job's result, as JSON or for a person.
#include "support/text.h"
#include "tools/clcc-run/job.h"

static double number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *string(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_bench(const json_t *result) {
    printf("create  %10.3f ms  %.0f launches, program from %s\n", number(result, "create_ms"),
           number(result, "launches"), string(result, "program"));
    printf("run     %10.3f ms  on the device: median of %.0f, 90%% within %.3f ms\n", number(result, "run_ms"),
           number(result, "runs"), number(result, "run_p90_ms"));
    printf("total   %10.3f ms  host to host: %.3f ms from pinned memory, %.3f ms from ordinary memory\n",
           number(result, "total_ms"), number(result, "total_pinned_ms"), number(result, "total_pageable_ms"));
}

static void print_profile_row(const json_t *profile, double ms, const char *kernel, const char *label) {
    printf("%10.4f %5.1f%%  %-*s%s\n", ms, 100 * ms / number(profile, "wall_ms"), *label ? 28 : 0, kernel, label);
}

static void print_profile(Context *context, const json_t *profile) {
    printf("%10s %6s  %-28s%s\n", "ms", "share", "kernel", "nodes");
    print_profile_row(profile, number(profile, "upload_ms"), "(upload)", "");
    size_t index;
    const json_t *launch;
    json_array_foreach(json_object_get(profile, "launches"), index, launch) {
        print_profile_row(profile, number(launch, "ms"), format(context, "%s ", string(launch, "kernel")),
                          printable(context, string(launch, "label")));
    }
    print_profile_row(profile, number(profile, "readback_ms"), "(read-back)", "");
    print_profile_row(profile, number(profile, "idle_ms"), "(device idle)", "");
    print_profile_row(profile, number(profile, "wall_ms"), "(wall time)", "");
}

void print_result(const Job *job) {
    const json_t *profile = json_object_get(job->result, "profile");
    if (job->request->json) {
        json_dumpf(job->result, stdout, JSON_REAL_PRECISION(6));
        printf("\n");
    }
    if (!job->request->json && json_object_get(job->result, "difference"))
        printf("difference %.2g, relative, in the worst output\n", number(job->result, "difference"));
    if (!job->request->json && json_object_get(job->result, "total_ms"))
        print_bench(job->result);
    if (!job->request->json && profile)
        print_profile(job->context, profile);
    fflush(stdout);
}
