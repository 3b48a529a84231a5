#include "support/process.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { STREAM_COUNT = 3 };

// Its streams are files and not pipes, so that neither side can block the other.
typedef struct {
    Context *context;
    const char *const *command;
    Bytes input;
    FILE *streams[STREAM_COUNT];
    ProcessResult result;
} Process;

bool is_on_path(Context *context, const char *program) {
    for (const char *folders = getenv("PATH"); folders && *folders; folders += *folders == ':') {
        int length = (int)strcspn(folders, ":");
        if (access(format(context, "%.*s/%s", length, folders, program), X_OK) == 0)
            return true;
        folders += length;
    }
    return false;
}

static Bytes read_stream(Context *context, FILE *stream) {
    off_t size = lseek(fileno(stream), 0, SEEK_END);
    void *data = allocate(context, (size_t)size + 1, 1);
    if (size < 0 || pread(fileno(stream), data, (size_t)size, 0) != size)
        fail(context, "cannot read a temporary file: %s", strerror(errno));
    return (Bytes){data, (size_t)size};
}

static void run(void *argument) {
    Process *process = argument;
    FILE **streams = process->streams;
    if (!streams[0] || !streams[1] || !streams[2] ||
        pwrite(fileno(streams[STDIN_FILENO]), process->input.data, process->input.size, 0) !=
            (ssize_t)process->input.size)
        fail(process->context, "cannot write a temporary file: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAM_COUNT; i++)
        posix_spawn_file_actions_adddup2(&actions, fileno(streams[i]), i);
    pid_t child;
    int status,
        error = posix_spawnp(&child, process->command[0], &actions, NULL, (char *const *)process->command, environ);
    posix_spawn_file_actions_destroy(&actions);
    process->result.start_error = error;
    process->result.succeeded =
        !error && waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
    process->result.output = read_stream(process->context, streams[STDOUT_FILENO]);
    process->result.errors = read_stream(process->context, streams[STDERR_FILENO]);
}

ProcessResult run_process(Context *context, const char *const *command, Bytes input) {
    Process process = {
        .context = context, .command = command, .input = input, .streams = {tmpfile(), tmpfile(), tmpfile()}};
    bool ran = attempt(context, run, &process);
    for (int i = 0; i < STREAM_COUNT; i++)
        if (process.streams[i])
            fclose(process.streams[i]);
    if (!ran)
        fail(context, "%s", context->message);
    return process.result;
}
