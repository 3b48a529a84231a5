// Reads a command's arguments, and describes them.
#pragma once

#include "tools/clcc/command.h"

// `arguments[0]` is the command's name. Returns false if they ask for help. Fails on wrong usage.
bool parse_arguments(const Command *command, int count, char **arguments, Request *request);

void print_options(Context *context, const Command *command);
void print_option(const char *spelling, const char *help);
