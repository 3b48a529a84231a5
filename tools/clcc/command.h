// What the commands of `clcc` share: their description, and what the command line asked of them.
#pragma once

#include "emit/modules.h"
#include "frontend/import.h"
#include "passes/target.h"
#include "tools/clcc/board.h"
#include "tools/clcc/image_input.h"

typedef struct {
    const char *input, *path;
} TensorFile;

typedef LIST(TensorFile) TensorFileList;

// A number that is 0 has its default.
typedef struct {
    double budget, timeout; // seconds
    double tolerance;
    int jobs, tries;
    bool sweeps_local_sizes;
} TuneOptions;

typedef struct {
    const char *test_data, *plan, *kernels; // or null
    double tolerance;                       // or 0
} VerifyOptions;

typedef struct {
    const char *page, *profile; // or null
    bool as_json;
} InspectOptions;

typedef struct {
    Context *context;
    ImportOptions import; // without its binds, which are still files
    TensorFileList binds, inputs;
    LIST(ImageInput) images;
    ModuleOptions modules;  // without the target's extensions
    CompileOptions compile; // without its tuning, and without a target unless one was named
    bool is_native;
    const char *tuning_path;
    BoardOptions board;
    TuneOptions tune;
    VerifyOptions verify;
    InspectOptions inspect;
    unsigned given_sets; // of the options that were typed
    const char *output_folder, *output_file, *name, *depfile;
} Request;

// The sets of options that a command takes, as bits.
typedef enum {
    OPTIONS_IMPORT = 1 << 0, // these come with a MODEL operand
    OPTIONS_COMPILE = 1 << 1,
    OPTIONS_PLAN_FOLDER = 1 << 2,
    OPTIONS_INPUTS = 1 << 3,
    OPTIONS_OUTPUT_FILES = 1 << 4,
    OPTIONS_DUMP = 1 << 5,
    OPTIONS_BOARD = 1 << 6,
    OPTIONS_TUNE = 1 << 7,
    OPTIONS_VERIFY = 1 << 8,
    OPTIONS_INSPECT = 1 << 9,
} OptionSet;

typedef struct {
    const char *name; // null for the command that compiles
    const char *usage, *summary, *example;
    unsigned option_sets;
    void (*run)(const Request *request);
} Command;

extern const Command compile_command, inspect_command, verify_command, tune_command, evaluate_command,
    operators_command, targets_command;
