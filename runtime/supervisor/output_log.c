#include "supervisor/output_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/store.h"
#include "supervisor/supervisor.h"

enum { TRIM_STEP = 1 << 20 };

/* A rollback hands the earlier supervisor's streams to this one. */
static bool is_standard_output(const char *path)
{
    struct stat log, output;

    return stat(path, &log) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
           log.st_ino == output.st_ino && log.st_dev == output.st_dev;
}

int output_log_open(struct supervisor *supervisor)
{
    struct open_record *own = &supervisor->record;
    const char *path = record_log_path(own->folder, supervisor->job.exec_id);

    if (supervisor->job.reader != READER_LOG && !is_standard_output(path))
        return 0;
    own->log = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (own->log < 0 || flock(own->log, LOCK_SH) < 0 || dup2(own->log, STDOUT_FILENO) < 0 ||
        dup2(own->log, STDERR_FILENO) < 0)
        return error_errno("open %s", path);
    supervisor->job.reader = READER_LOG;
    return 0;
}

void output_log_trim(struct supervisor *supervisor)
{
    struct open_record *own = &supervisor->record;
    off_t excess = own->log < 0 ? 0 : lseek(own->log, 0, SEEK_END) - RECORD_LOG_LIMIT;

    if (excess < own->log_freed + TRIM_STEP)
        return;
    /* On a file system without holes, the log starts afresh rather than fill the disk. */
    if (fallocate(own->log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, excess) == 0)
        own->log_freed = excess;
    else if (ftruncate(own->log, 0) == 0)
        own->log_freed = 0;
}
