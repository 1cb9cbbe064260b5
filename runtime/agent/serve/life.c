#include "agent/serve/life.h"

#include <sys/param.h>
#include <unistd.h>

#include "agent/call.h"
#include "agent/sandbox.h"
#include "agent/serve/envd/envd.h"
#include "agent/serve/expiry.h"
#include "agent/serve/settings.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#define SNAPSHOT_NAME "saved"
/* An automatic pause must come before the runtime ends the sandbox. */
#define PAUSE_MARGIN (2 * SECOND)

static const char *snapshot_store(const struct lease *lease)
{
    return arena_printf("%s/snapshot", lease->path);
}

bool life_is_paused(const struct lease *lease)
{
    return lease->state == LEASE_FROZEN || lease->state == LEASE_SAVED;
}

int64_t life_time_left(const struct lease *lease)
{
    if (lease->time_left == NO_TIME_LIMIT || lease->state != LEASE_RUNNING)
        return lease->time_left;
    return MAX(lease->time_left - MAX(clock_wall() - lease->resumed, 0), 0);
}

int life_set_timeout(struct lease *lease, int64_t timeout)
{
    int64_t most = life_time_left(lease) - (lease->pause_at_end ? PAUSE_MARGIN : 0);

    lease->ends = clock_wall() + MIN(timeout, most);
    if (lease_write(lease) < 0)
        return -1;
    expiry_announce(lease->ends);
    return 0;
}

static int run_for(struct lease *lease, int64_t timeout)
{
    lease->state = LEASE_RUNNING;
    lease->resumed = clock_wall();
    return life_set_timeout(lease, timeout);
}

int life_end(struct lease *lease)
{
    return sandbox_delete(lease->sandbox) < 0 ? -1 : lease_remove(lease);
}

static int abandon(struct lease *lease)
{
    struct error cause = error_save();

    life_end(lease);
    error_restore(&cause);
    return -1;
}

int life_start(struct lease *lease, string_list try_flags, int64_t timeout)
{
    lease->time_left = serve_settings.lifetime;
    return sandbox_create(lease->sandbox, try_flags, NULL) < 0 || run_for(lease, timeout) < 0
               ? abandon(lease)
               : 0;
}

static int restore(const struct lease *lease, const struct lease *saved, string_list tighten)
{
    return call_text(words_join(tighten, WORDS("fork", "--store", snapshot_store(saved),
                                               SNAPSHOT_NAME, lease->sandbox)))
               ? 0
               : -1;
}

int life_start_from(struct lease *lease, const struct lease *saved, string_list tighten,
                    int64_t timeout)
{
    lease->time_left = saved->time_left;
    return restore(lease, saved, tighten) < 0 ||
                   envd_copy_state(saved->folder, lease->folder) < 0 || run_for(lease, timeout) < 0
               ? abandon(lease)
               : 0;
}

static int take_snapshot(const struct lease *lease, const struct lease *into, bool memory)
{
    string_list words = words_join(WORDS("snapshot", "--store"), WORDS(snapshot_store(into)));

    if (!memory)
        LIST_APPEND(words, "--files-only");
    return call_text(words_join(words, WORDS(lease->sandbox, SNAPSHOT_NAME))) ? 0 : -1;
}

int life_save(const struct lease *lease, struct lease *snapshot)
{
    snapshot->has_memory = geteuid() == 0 && take_snapshot(lease, snapshot, true) == 0;
    if (!snapshot->has_memory && geteuid() == 0)
        log_warning("the snapshot of %s has its files and no processes: %s", lease->sandbox,
                    error_message());
    if (!snapshot->has_memory && take_snapshot(lease, snapshot, false) < 0)
        return -1;
    snapshot->time_left = snapshot->has_memory ? life_time_left(lease) : serve_settings.lifetime;
    return envd_copy_state(lease->folder, snapshot->folder);
}

static int freeze(struct lease *lease)
{
    if (!call_text(WORDS("pause", lease->sandbox)))
        return error_wrap("its processes cannot be kept, so pause it with keepMemory: false");
    lease->time_left = life_time_left(lease);
    lease->state = LEASE_FROZEN;
    return lease_write(lease);
}

/* The lease is written before the sandbox goes, so that a crash between them loses no file. */
static int save_files(struct lease *lease)
{
    if (dir_remove(AT_FDCWD, snapshot_store(lease)) < 0 || take_snapshot(lease, lease, false) < 0)
        return -1;
    lease->time_left = serve_settings.lifetime;
    lease->state = LEASE_SAVED;
    if (lease_write(lease) < 0 || lease_flush(lease) < 0)
        return -1;
    return sandbox_delete(lease->sandbox);
}

int life_pause(struct lease *lease, bool keep_memory)
{
    lease->ends = clock_wall();
    return keep_memory ? freeze(lease) : save_files(lease);
}

int life_resume(struct lease *lease, int64_t timeout)
{
    bool saved = lease->state == LEASE_SAVED;

    if (saved ? sandbox_delete(lease->sandbox) < 0 || restore(lease, lease, (string_list){0}) < 0
              : !call_text(WORDS("resume", lease->sandbox)))
        return -1;
    if (run_for(lease, timeout) < 0)
        return -1;
    return saved ? dir_remove(AT_FDCWD, snapshot_store(lease)) : 0;
}

/* Whoever starts a sandbox holds its lock, so one that is starting when we get that was left. */
bool life_is_due(const struct lease *lease)
{
    return lease->state == LEASE_STARTING ||
           (lease->state == LEASE_RUNNING && lease->ends <= clock_wall());
}

int life_expire(struct lease *lease)
{
    if (lease->state != LEASE_RUNNING || !lease->pause_at_end)
        return life_end(lease);
    /* A frozen sandbox with no time left would end as soon as it resumed. */
    if (!lease->pause_drops_memory && life_time_left(lease) > 2 * PAUSE_MARGIN &&
        life_pause(lease, true) == 0)
        return 0;
    if (life_pause(lease, false) == 0)
        return 0;
    log_warning("%s could not pause at its timeout, and ends: %s", lease->sandbox, error_message());
    return life_end(lease);
}
