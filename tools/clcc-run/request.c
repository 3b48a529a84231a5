#include "tools/clcc-run/request.h"

#include "support/nearest.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    USAGE "\n"
          "Runs a compiled plan on an OpenCL device.\n"
          "\n"
          "Options:\n"
          "      --input NAME=FILE.npy   the value of an input; NAME= is optional when there is only one\n"
          "      --output-dir DIR        gets output_0.npy, output_1.npy, ...\n"
          "      --expect DIR            prints how far the outputs are from those in DIR\n"
          "      --device TEXT           the first device whose name or platform contains TEXT (default: a GPU)\n"
          "      --describe-device       prints that device's names, as JSON\n"
          "      --bench                 times whole runs; a missing input gets seeded values\n"
          "      --profile               times each kernel, the upload and the read-back\n"
          "      --trace FILE.json       profiles, and writes one run as a trace for Perfetto\n"
          "      --seconds SECONDS       how long to sample each time (default: 0.3)\n"
          "      --on-demand             for 'clcc tune': measures as each line of stdin asks, until stdin is closed\n"
          "      --json                  prints one line of JSON for each plan\n"
          "      --save-binary FILE      writes the driver's binary, for 'clcc --binary'\n"
          "      --cache DIR             where the driver's binaries are kept (default: ~/.cache/clcc)\n"
          "      --no-cache              neither reads nor writes that folder\n"
          "      --version               prints the version\n"
          "  -h, --help                  prints this text\n"
          "\n"
          "Example:\n"
          "  clcc-run plan --input input=image.npy --output-dir out\n";

enum {
    OPERAND = 1,
    NO_VALUE = ':',
    HELP = 'h',
    INPUT = 256,
    OUTPUT_DIR,
    EXPECT,
    DEVICE,
    DESCRIBE_DEVICE,
    BENCH,
    PROFILE,
    TRACE,
    SECONDS,
    ON_DEMAND,
    JSON,
    SAVE_BINARY,
    CACHE,
    NO_CACHE,
    VERSION,
};

static const struct option options[] = {
    {"input", required_argument, NULL, INPUT},
    {"output-dir", required_argument, NULL, OUTPUT_DIR},
    {"device", required_argument, NULL, DEVICE},
    {"describe-device", no_argument, NULL, DESCRIBE_DEVICE},
    {"expect", required_argument, NULL, EXPECT},
    {"bench", no_argument, NULL, BENCH},
    {"profile", no_argument, NULL, PROFILE},
    {"trace", required_argument, NULL, TRACE},
    {"seconds", required_argument, NULL, SECONDS},
    {"on-demand", no_argument, NULL, ON_DEMAND},
    {"json", no_argument, NULL, JSON},
    {"save-binary", required_argument, NULL, SAVE_BINARY},
    {"cache", required_argument, NULL, CACHE},
    {"no-cache", no_argument, NULL, NO_CACHE},
    {"version", no_argument, NULL, VERSION},
    {"help", no_argument, NULL, HELP},
    {0},
};

static _Noreturn void refuse_option(Context *context, const char *argument) {
    const char *names[COUNT_OF(options) - 1];
    for (int i = 0; i < COUNT_OF(names); i++)
        names[i] = format(context, "--%s", options[i].name);
    fail(context, "unknown option '%s'%s", argument,
         suggest_name(context, format(context, "%.*s", (int)strcspn(argument, "="), argument), names, COUNT_OF(names)));
}

static double parse_seconds(Context *context, const char *text) {
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= 3600))
        fail(context, "--seconds takes a number from 0 to 3600, not '%s'", text);
    return seconds;
}

static const char *default_cache_folder(Context *context) {
    const char *chosen = getenv("CLCC_CACHE"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen)
        return *chosen ? chosen : NULL;
    if (caches && *caches == '/')
        return format(context, "%s/clcc", caches);
    return home && *home ? format(context, "%s/.cache/clcc", home) : NULL;
}

bool parse_request(Context *context, int count, char **arguments, Request *request) {
    *request = (Request){.seconds = 0.3, .cache_folder = default_cache_folder(context)};
    for (int code, at = optind; (code = getopt_long(count, arguments, "-:h", options, NULL)) >= 0; at = optind) {
        switch (code) {
        case OPERAND: PUSH(context, request->plans, optarg); break;
        case INPUT: PUSH(context, request->inputs, optarg); break;
        case OUTPUT_DIR: request->output_folder = optarg; break;
        case DEVICE: request->device = optarg; break;
        case DESCRIBE_DEVICE: request->describes_device = true; break;
        case EXPECT: request->expected_folder = optarg; break;
        case BENCH: request->bench = true; break;
        case PROFILE: request->profile = true; break;
        case TRACE: request->trace_path = optarg; break;
        case SECONDS: request->seconds = parse_seconds(context, optarg); break;
        case ON_DEMAND: request->on_demand = true; break;
        case JSON: request->json = true; break;
        case SAVE_BINARY: request->binary_path = optarg; break;
        case CACHE: request->cache_folder = optarg; break;
        case NO_CACHE: request->cache_folder = NULL; break;
        case VERSION: puts("clcc-run " CLCC_VERSION); return false;
        case HELP: fputs(help, stdout); return false;
        case NO_VALUE: fail(context, "%s needs a value", arguments[at]);
        default: refuse_option(context, arguments[at]);
        }
        if (code >= INPUT && optarg && !*optarg)
            fail(context, "%s needs a value", arguments[at]);
    }
    for (int after_dashes = optind; after_dashes < count; after_dashes++)
        PUSH(context, request->plans, arguments[after_dashes]);
    request->profile |= request->trace_path != NULL;
    if (request->plans.count == 0 && !request->describes_device)
        fail(context, "name a plan folder or a .plan file");
    if (request->plans.count > 1 && (request->binary_path || request->trace_path))
        fail(context, "--save-binary and --trace take one plan");
    return true;
}
