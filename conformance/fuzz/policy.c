/* The policy file. */
#include <sys/mman.h>

#include "base/fd.h"
#include "conformance/fuzz/fuzz.h"
#include "policy/policy.h"

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    OWNED_FD int file = memfd_create("policy", MFD_CLOEXEC);
    const struct policy_sources sources = {.file = fd_path(file, NULL)};
    struct policy policy, again;

    assert(fd_write_all(file, bytes, size) == 0);
    if (policy_resolve(&sources, &(struct oci_config){0}, &policy) < 0)
        return;
    /* Whatever is accepted must survive in a container's state. */
    const char *saved = json_format(policy_save(&policy), false);
    assert(policy_load(json_parse(saved, strlen(saved), false), &again) == 0);
    assert(strcmp(saved, json_format(policy_save(&again), false)) == 0);
}
