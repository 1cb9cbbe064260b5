#include "supervisor/audit.h"

#include "record/audit.h"
#include "supervisor/supervisor.h"

struct json *supervisor_audit_entry(const struct supervisor *supervisor, const char *event)
{
    struct json *entry = audit_entry(supervisor->job.id, event);

    json_set(entry, "exec", json_string(supervisor->job.exec_id));
    return entry;
}

void supervisor_audit(const struct supervisor *supervisor, const struct json *entry)
{
    /* A full disk must not stop the supervision, and there is nobody to tell. */
    audit_write(supervisor->job.records, entry);
}
