/* Runs a seccomp program as the kernel would. */
#pragma once

#include <linux/seccomp.h>

#include "conformance/unit/test.h"
#include "linux/seccomp.h" // NOLINT(readability-duplicate-include)

static inline bool holds(const struct sock_filter *jump, uint32_t value)
{
    if (jump->code == (BPF_JMP | BPF_JEQ | BPF_K))
        return value == jump->k;
    if (jump->code == (BPF_JMP | BPF_JGT | BPF_K))
        return value > jump->k;
    assert_int_equal(jump->code, BPF_JMP | BPF_JGE | BPF_K);
    return value >= jump->k;
}

static inline uint32_t verdict(struct seccomp_program filter, struct seccomp_data call)
{
    uint32_t value = 0;

    for (const struct sock_filter *step = filter.code;; step++) {
        assert_true(step < filter.code + filter.length);
        if (step->code == (BPF_RET | BPF_K))
            return step->k;
        if (step->code == (BPF_LD | BPF_W | BPF_ABS))
            memcpy(&value, (const char *)&call + step->k, sizeof(value));
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            step += step->k;
        else
            step += holds(step, value) ? step->jt : step->jf;
    }
}
