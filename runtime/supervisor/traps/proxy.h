/* Makes a sandbox's set-id chmod or open on its behalf, and leaves the bit out where the file is
 * the host's. The call itself cannot be let through: its path could lead elsewhere by then. */
#pragma once

#include <linux/seccomp.h>
#include <stdint.h>

#include "base/list.h"

typedef LIST(uint64_t) mount_id_list;

/* In such a list: every mount of a file system, whatever namespace it was copied to. */
#define EVERY_MOUNT_OF(device) (UINT64_C(1) << 63 | (device))

#define PROXY_CONTINUE INT64_MIN

/* `result` is the call's value, a negative errno, or PROXY_CONTINUE to let the kernel make it. */
void proxy_answer(int listener, uint64_t call, int64_t result);

/* In a process of its own, which takes the caller's root and credentials. A file keeps the bit only
 * on one of `own_mounts`. The path of one that does not is written to `report`. */
_Noreturn void proxy_main(int listener, const struct seccomp_notif *call, mount_id_list own_mounts,
                          int report);
