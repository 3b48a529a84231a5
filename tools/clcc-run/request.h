// What the command line asks of clcc-run.
#pragma once

#include "support/context.h"

typedef struct {
    StringList plans, inputs; // an input is NAME=FILE.npy
    const char *output_folder, *expected_folder, *device, *binary_path, *trace_path;
    const char *cache_folder; // or NULL
    bool bench, profile, json, on_demand, describes_device;
    double seconds; // for each median
} Request;

#define USAGE "usage: clcc-run DIR|FILE.plan... [OPTION]...\n"

// Returns false when it has printed the help or the version, and there is nothing more to do.
bool parse_request(Context *context, int count, char **arguments, Request *request);
