// Maps a plan's file, and decodes it.
#include "tools/clcc-run/job.h"
#include "tools/find_plan.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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
