// The machine that has the device: this one, or one that ssh or adb reaches. It needs nothing but clcc-run.
#pragma once

#include "support/files.h"

// Each may be null.
typedef struct {
    const char *ssh_host, *adb_serial;
    const char *runner; // the path of clcc-run there
    const char *device;
} BoardOptions;

// Files are known by their names in two temporary folders, one here and one there. On this machine the two are one.
typedef struct {
    Context *context;
    BoardOptions options;
    const char *local_folder, *folder;
    const char *device_name, *driver;
    bool is_cpu;
} Board;

// Runs `action`, and removes the folders afterwards, even after a failure or an interruption.
void with_board(Context *context, const BoardOptions *options, void (*action)(const Board *board, void *argument),
                void *argument);
// Whether the user has asked to stop, while `action` runs.
bool is_interrupted();

static inline bool is_remote(const Board *board) {
    return board->options.ssh_host || board->options.adb_serial;
}

const char *local_path(const Board *board, const char *name);
const char *board_path(const Board *board, const char *name);
void send_file(const Board *board, const char *name);
void fetch_file(const Board *board, const char *name);

// The command that runs clcc-run there. It ends with null.
const char *const *runner_command(const Board *board, StringList arguments);
// Runs that command, and returns what it printed. Fails with its message.
const char *call_runner(const Board *board, StringList arguments);
// What a failed command printed, without the line that names the device.
const char *complaint(Context *context, const char *errors);
