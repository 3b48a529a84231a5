// The `clcc` command: finds the command that was asked for, runs it, and turns the outcome into an exit status.
#include "support/nearest.h"
#include "tools/clcc/arguments.h"
#include "tools/json_memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_DONE, STATUS_FAILED, STATUS_WRONG_USAGE };

static const Command *const named_commands[] = {&inspect_command,  &verify_command,    &tune_command,
                                                &evaluate_command, &operators_command, &targets_command};

typedef struct {
    int count;
    char **arguments;
    const Command *command;
    Request request;
    int failure_status; // if the step under way fails
} Invocation;

static const char *command_line(Context *context, const Command *command) {
    return command->name ? format(context, "clcc %s", command->name) : "clcc";
}

static void print_help(Context *context, const Command *command) {
    printf("usage: %s%s\n\n%s\n\nOptions:\n", command_line(context, command), command->usage, command->summary);
    print_options(context, command);
    if (!command->name) {
        print_option("    --version", "prints the version");
        printf("\nOther commands, each with its own --help:\n");
        for (int i = 0; i < COUNT_OF(named_commands); i++)
            printf("  clcc %-10s%s\n", named_commands[i]->name, named_commands[i]->summary);
    }
    printf("\nExample:\n  %s\n", command->example);
}

// Any other first argument belongs to the command that compiles.
static void find_command(Invocation *invocation) {
    Context *context = invocation->request.context;
    const char *word = invocation->arguments[1], *names[COUNT_OF(named_commands)];
    for (int i = 0; i < COUNT_OF(named_commands); i++) {
        names[i] = named_commands[i]->name;
        if (strcmp(word, names[i]) == 0) {
            invocation->command = named_commands[i];
            invocation->count--;
            invocation->arguments++;
            return;
        }
    }
    bool is_bare_word = !strpbrk(word, "-./") && access(word, F_OK) != 0;
    const char *suggestion = suggest_name(context, word, names, COUNT_OF(names));
    if (is_bare_word && *suggestion)
        fail(context, "no command or file is named '%s'%s", word, suggestion);
}

static void invoke(void *argument) {
    Invocation *invocation = argument;
    Context *context = invocation->request.context;
    if (invocation->count > 1)
        find_command(invocation);
    if (invocation->count == 2 && strcmp(invocation->arguments[1], "--version") == 0) {
        puts("clcc " CLCC_VERSION);
    } else if (parse_arguments(invocation->command, invocation->count, invocation->arguments, &invocation->request)) {
        invocation->failure_status = STATUS_FAILED;
        invocation->command->run(&invocation->request);
    } else {
        print_help(context, invocation->command);
    }
    invocation->failure_status = STATUS_FAILED;
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(context, "cannot write to the standard output");
}

int main(int count, char **arguments) {
    guard_json_memory("clcc");
    Context context = {};
    Invocation invocation = {count, arguments, &compile_command, {.context = &context}, STATUS_WRONG_USAGE};
    int status = attempt(&context, invoke, &invocation) ? STATUS_DONE : invocation.failure_status;
    if (status != STATUS_DONE)
        fprintf(stderr, "clcc: %s\n", context.message);
    if (status == STATUS_WRONG_USAGE) {
        const char *command = command_line(&context, invocation.command);
        fprintf(stderr, "usage: %s%s\n'%s --help' lists the options.\n", command, invocation.command->usage, command);
    }
    context_destroy(&context);
    return status;
}
