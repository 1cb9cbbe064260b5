/* v2 has no device controller: the kernel asks an eBPF program at each open and mknod. */
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "cgroup/devices.h"

typedef LIST(struct bpf_insn) program;

enum { VERDICT = BPF_REG_0, REQUEST = BPF_REG_1, VALUE = BPF_REG_2 };
/* The request's first word has the type in its low half and the access in its high half. */
enum { TYPE_MASK = 0xffff, ACCESS_SHIFT = 16 };

#define EMIT(code, ...) LIST_APPEND(*(code), (struct bpf_insn){__VA_ARGS__})

static void emit_verdict(program *code, bool allow)
{
    EMIT(code, BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = VERDICT, .imm = allow);
    EMIT(code, .code = BPF_JMP | BPF_EXIT);
}

/* Leaves the block if the masked field compares so with the value. */
static void emit_skip_if(program *code, size_t field, uint32_t mask, uint8_t comparison,
                         uint32_t value)
{
    EMIT(code, BPF_LDX | BPF_MEM | BPF_W, .dst_reg = VALUE, .src_reg = REQUEST,
         .off = (int16_t)field);
    EMIT(code, BPF_ALU | BPF_AND | BPF_K, .dst_reg = VALUE, .imm = (int32_t)mask);
    EMIT(code, BPF_JMP32 | comparison | BPF_K, .dst_reg = VALUE, .imm = (int32_t)value);
}

static void emit_exception(program *code, const struct device_range *range, bool allow)
{
    size_t start = code->count, kind = offsetof(struct bpf_cgroup_dev_ctx, access_type);

    emit_skip_if(code, kind, TYPE_MASK, BPF_JNE,
                 range->type == 'b' ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR);
    /* As on v1: an allowance must cover all that is asked, and a denial need only touch it. */
    if (allow)
        emit_skip_if(code, kind, ~range->access << ACCESS_SHIFT, BPF_JNE, 0);
    else
        emit_skip_if(code, kind, range->access << ACCESS_SHIFT, BPF_JEQ, 0);
    if (range->major != DEVICE_ANY)
        emit_skip_if(code, offsetof(struct bpf_cgroup_dev_ctx, major), UINT32_MAX, BPF_JNE,
                     (uint32_t)range->major);
    if (range->minor != DEVICE_ANY)
        emit_skip_if(code, offsetof(struct bpf_cgroup_dev_ctx, minor), UINT32_MAX, BPF_JNE,
                     (uint32_t)range->minor);
    emit_verdict(code, allow);
    for (size_t at = start; at < code->count; at++)
        if (BPF_CLASS(code->items[at].code) == BPF_JMP32)
            code->items[at].off = (int16_t)(code->count - at - 1);
}

static int load(const program *code)
{
    static union bpf_attr request; /* the kernel wants every unused byte zero */

    request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    request.insns = (uintptr_t)code->items;
    request.insn_cnt = (uint32_t)code->count;
    request.license = (uintptr_t) "Apache-2.0";
    int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));

    /* Before Linux 5.11, all of root's programs count against this limit. */
    struct rlimit before, none = {RLIM_INFINITY, RLIM_INFINITY};
    if (fd < 0 && errno == EPERM && prlimit(0, RLIMIT_MEMLOCK, &none, &before) == 0) {
        fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
        setrlimit(RLIMIT_MEMLOCK, &before);
    }
    return fd < 0 ? error_errno("load the device filter") : fd;
}

int device_filter_attach(const char *folder, const struct device_policy *policy)
{
    static union bpf_attr request;
    program code = {0};

    if (policy->allow && !policy->exceptions.count)
        return 0;
    FOR_EACH(exception, policy->exceptions)
        emit_exception(&code, exception, !policy->allow);
    emit_verdict(&code, policy->allow);

    OWNED_FD int filter = load(&code);
    if (filter < 0)
        return -1;
    OWNED_FD int cgroup = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    request.target_fd = (uint32_t)cgroup;
    request.attach_bpf_fd = (uint32_t)filter;
    request.attach_type = BPF_CGROUP_DEVICE;
    /* A nested runtime may add filters below ours, and every one of them must agree. */
    request.attach_flags = BPF_F_ALLOW_MULTI;
    if (cgroup < 0 || syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof(request)) < 0)
        return error_errno("attach the device filter to %s", folder);
    return 0;
}
