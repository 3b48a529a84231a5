// Jansson leaves out what it has no memory for, so a document could come out well-formed and incomplete.
#pragma once

// From now on, the command ends with status 1 and a message instead.
void guard_json_memory(const char *command);
