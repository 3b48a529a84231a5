// Finds the plan that a path means, and reads it.
#include "support/text.h"
#include "tools/clcc-run/job.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_plan(const struct dirent *entry) {
    const char *extension = strrchr(entry->d_name, '.');
    return extension && strcmp(extension, ".plan") == 0;
}

static const char *find_plan(Context *context, const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_plan, alphasort);
    if (count < 0)
        return path;
    const char *found = NULL;
    Text listing = {.context = context};
    for (int i = 0; i < count; i++) {
        found = format(context, "%s/%s", path, entries[i]->d_name);
        text_print(&listing, "\n  %s", found);
        free(entries[i]);
    }
    free(entries);
    if (count == 0)
        fail(context, "%s has no .plan file; make one with `clcc MODEL.onnx -o %s`", path, path);
    if (count > 1)
        fail(context, "%s has %d plans; name one of them:%s", path, count, text_string(&listing));
    return found;
}

void open_plan(Job *job) {
    const char *path = find_plan(job->context, job->path);
    int file = open(path, O_RDONLY | O_NONBLOCK);
    if (file < 0)
        fail(job->context, "cannot read %s: %s; name a folder that clcc wrote, or a .plan file", path, strerror(errno));
    struct stat status;
    bool has_bytes = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    void *mapping = has_bytes ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    int mapping_error = errno;
    close(file);
    if (mapping == MAP_FAILED)
        fail(job->context, "cannot read %s: %s", path, strerror(mapping_error));
    job->mapping = mapping;
    job->mapping_size = has_bytes ? (size_t)status.st_size : 0;
    clcc_error error;
    if (clcc_plan_read(job->mapping, job->mapping_size, &job->plan, &error) != CLCC_OK)
        fail(job->context, "%s: %s", path, error.message);
}

void unmap_plan(Job *job) {
    if (job->mapping)
        munmap(job->mapping, job->mapping_size);
    job->mapping = NULL;
}
