/* Runs text through a redactor, as the redactor's process does. */
#pragma once

#include "policy/secrets.h"
#include "stream.h"
#include "stream/redact/discover.h"
#include "stream/redact/redact.h"

/* Made-up keys are spelled in pieces, so that scanners of source code pass them by. */
#define TEN "a1B2c3D4e5"
#define FORTY TEN TEN TEN TEN

static inline struct secrets *secrets_of(const struct oci_process *process)
{
    struct plan plan = {0};
    string_list known = {0};

    policy_find_secrets(process, &plan);
    assert_ok(discover_secrets(plan.secrets, &known));
    return secrets_new(known);
}

static inline struct redactor *open_redactor(const struct policy *policy,
                                             const struct secrets *secrets, struct result *result)
{
    struct redactor *redactor = redactor_new(policy, collect, result);

    assert_non_null(redactor);
    assert_non_null(secrets);
    redactor_use_secrets(redactor, secrets);
    return redactor;
}

/* In writes of random sizes up to `largest`, or in one if that is 0. With `pauses`, the stream goes
 * quiet after each. */
struct split {
    size_t largest;
    unsigned seed;
    bool pauses;
};

static inline struct result run_split(const struct policy *policy, const struct secrets *secrets,
                                      const char *text, struct split split)
{
    size_t size = strlen(text);
    struct result result = empty_result(size);
    struct redactor *redactor = open_redactor(policy, secrets, &result);

    for (size_t done = 0, step; done < size; done += step) {
        step = split.largest ? 1 + random_below(&split.seed, split.largest) : size;
        redactor_write(redactor, text + done, MIN(step, size - done));
        if (split.pauses)
            redactor_release(redactor, true);
    }
    redactor_release(redactor, false);
    result.redactions = redactor_count(redactor);
    redactor_free(redactor);
    return result;
}
