#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for nftw
#include "tools/clcc/board.h"

#include "support/process.h"
#include "support/text.h"

#include <errno.h>
#include <ftw.h>
#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANDROID_FOLDER "/data/local/tmp"
#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})

typedef struct {
    Board board;
    void (*action)(const Board *board, void *argument);
    void *argument;
    bool has_remote_folder;
} Visit;

static volatile sig_atomic_t interruption;

static void note_interruption(int signal_number) {
    interruption = signal_number;
}

bool is_interrupted() {
    return interruption != 0;
}

const char *local_path(const Board *board, const char *name) {
    return format(board->context, "%s/%s", board->local_folder, name);
}

const char *board_path(const Board *board, const char *name) {
    return format(board->context, "%s/%s", board->folder, name);
}

// Both ssh and adb hand their command to a shell.
static const char *quote(Context *context, const char *const *words) {
    Text line = {.context = context};
    for (; *words; words++) {
        text_append_shell_word(&line, *words);
        text_append(&line, " ", words[1] != nullptr);
    }
    return text_string(&line);
}

static const char *const *shell_command(const Board *board, const char *line) {
    const char *ssh[] = {"ssh", "-T", "-oBatchMode=yes", "--", board->options.ssh_host, line, nullptr};
    const char *adb[] = {"adb", "-s", board->options.adb_serial, "shell", "-T", line, nullptr};
    return memcpy(allocate(board->context, 1, sizeof ssh), board->options.ssh_host ? ssh : adb, sizeof ssh);
}

const char *complaint(Context *context, const char *errors) {
    const char *device = strncmp(errors, "device: ", 8) == 0 ? strchr(errors, '\n') : nullptr;
    char *text = format(context, "%s", device ? device + 1 : errors);
    for (size_t length = strlen(text); length && strchr("\r\n", text[length - 1]);)
        text[--length] = '\0';
    return *text ? text : "it left no message";
}

static Bytes call(Context *context, const char *const *command, Bytes input) {
    ProcessResult result = run_process(context, command, input);
    if (result.start_error)
        fail(context, "cannot run %s: %s", command[0], strerror(result.start_error));
    if (!result.succeeded)
        fail(context, "%s failed: %s", command[0], complaint(context, result.errors.data));
    return result.output;
}

static Bytes call_remotely(const Board *board, const char *const *words, Bytes input) {
    return call(board->context, shell_command(board, quote(board->context, words)), input);
}

void send_file(const Board *board, const char *name) {
    const char *here = local_path(board, name), *there = board_path(board, name);
    if (board->options.adb_serial)
        call(board->context, WORDS("adb", "-s", board->options.adb_serial, "push", here, there), (Bytes){});
    if (board->options.ssh_host)
        call_remotely(board, WORDS("sh", "-c", "cat >\"$0\"", there), read_file(board->context, here));
}

void fetch_file(const Board *board, const char *name) {
    const char *here = local_path(board, name), *there = board_path(board, name);
    if (board->options.adb_serial)
        call(board->context, WORDS("adb", "-s", board->options.adb_serial, "pull", there, here), (Bytes){});
    if (board->options.ssh_host)
        replace_files(board->context, &(FileContents){here, {call_remotely(board, WORDS("cat", there), (Bytes){})}}, 1);
}

const char *const *runner_command(const Board *board, StringList arguments) {
    Context *context = board->context;
    StringList words = {};
    PUSH(context, words, board->options.runner);
    if (board->options.device)
        PUSH(context, words, format(context, "--device=%s", board->options.device));
    for (int i = 0; i < arguments.count; i++)
        PUSH(context, words, arguments.items[i]);
    PUSH(context, words, nullptr);
    return is_remote(board) ? shell_command(board, quote(context, words.items)) : words.items;
}

const char *call_runner(const Board *board, StringList arguments) {
    if (is_interrupted())
        fail(board->context, "interrupted");
    return call(board->context, runner_command(board, arguments), (Bytes){}).data;
}

static const char *default_runner(const Board *board) {
    if (board->options.adb_serial)
        return ANDROID_FOLDER "/clcc-run";
    char own[PATH_MAX] = "";
    if (is_remote(board) || readlink("/proc/self/exe", own, sizeof own - 1) < 0)
        return "clcc-run";
    const char *beside = format(board->context, "%.*s/clcc-run", (int)(strrchr(own, '/') - own), own);
    return access(beside, X_OK) == 0 ? beside : "clcc-run";
}

static void identify_device(void *argument) {
    Board *board = argument;
    // A login script may print something first.
    const char *output = call_runner(board, (StringList){(const char *[]){"--describe-device"}, 1, 1});
    const char *start = strstr(output, "{\"device\""), *name, *driver;
    json_t *device = json_loads(start ? start : "", JSON_DISABLE_EOF_CHECK, nullptr);
    int is_cpu;
    if (json_unpack(device, "{ss ss sb}", "device", &name, "driver", &driver, "is_cpu", &is_cpu) == 0) {
        board->device_name = format(board->context, "%s", name);
        board->driver = format(board->context, "%s", driver);
        board->is_cpu = is_cpu;
    }
    json_decref(device);
    if (!board->device_name)
        fail(board->context, "%s did not name a device", board->options.runner);
}

static void visit_board(void *argument) {
    Visit *visit = argument;
    Board *board = &visit->board;
    Context *context = board->context;
    if (is_remote(board)) {
        board->folder = format(context, "%s%s-board", board->options.ssh_host ? "/tmp" : ANDROID_FOLDER,
                               strrchr(board->local_folder, '/'));
        call_remotely(board, WORDS("mkdir", "-m", "700", board->folder), (Bytes){});
        visit->has_remote_folder = true;
    }
    if (!attempt(context, identify_device, board))
        fail(context, "%s\nThe device's machine needs this version of clcc-run; --runner PATH says where it is",
             context->message);
    fprintf(stderr, "device: %s\n", board->device_name);
    visit->action(board, visit->argument);
}

static void remove_remote_folder(void *argument) {
    const Board *board = argument;
    call_remotely(board, WORDS("rm", "-r", board->folder), (Bytes){});
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

void with_board(Context *context, const BoardOptions *options, void (*action)(const Board *board, void *argument),
                void *argument) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    const char *folder = mkdtemp(format(context, "%s/clcc-XXXXXX", parent));
    if (!folder)
        fail(context, "cannot make a folder in %s: %s", parent, strerror(errno));
    Visit visit = {
        {context, *options, .local_folder = folder, .folder = folder}, .action = action, .argument = argument};
    visit.board.options.runner = options->runner ? options->runner : default_runner(&visit.board);
    // A second signal ends the process at once.
    struct sigaction noting = {.sa_handler = note_interruption, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &noting, nullptr);
    sigaction(SIGTERM, &noting, nullptr);

    const char *failure = attempt(context, visit_board, &visit) ? nullptr : context->message;
    if (visit.has_remote_folder && !attempt(context, remove_remote_folder, &visit.board))
        fprintf(stderr, "clcc: %s is left on the board: %s\n", visit.board.folder, context->message);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (failure)
        fail(context, "%s", failure);
}
