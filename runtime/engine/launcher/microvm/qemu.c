/* qemu's command line, after its docs/system/i386/microvm.rst. */
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "engine/launcher/microvm/parts.h"

enum { MOST_PROCESSORS = 64, UNLIMITED_PROCESSORS = 4 };

/* A panic, or the end of init, becomes a triple fault, at which qemu exits. Only such emergencies
 * reach the console. `pause` stops the guest while its clock runs on, which is no stall. */
#define KERNEL_FLAGS \
    "console=ttyS0 loglevel=1 panic=-1 oops=panic reboot=t nowatchdog " \
    "rcupdate.rcu_cpu_stall_suppress=1 cryptomgr.notests audit=0 pci=off i8042.nokbd i8042.noaux"

static void PRINTF_LIKE(3) add(string_list *arguments, const char *option, const char *format, ...)
{
    char value[1024];
    va_list values;

    va_start(values, format);
    vsnprintf(value, sizeof(value), format, values);
    va_end(values);
    LIST_APPEND(*arguments, option);
    LIST_APPEND(*arguments, arena_strdup(value));
}

struct tick {
    int64_t time;
    uint64_t counter;
};

static uint64_t read_counter(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)clock_monotonic(); /* the plan has refused this architecture */
#endif
}

/* Of several tries, the one that was least interrupted. */
static struct tick read_tick(void)
{
    uint64_t shortest = UINT64_MAX;
    struct tick best = {0};

    for (int try = 0; try < 16; try++) {
        uint64_t before = read_counter();
        int64_t time = clock_monotonic();
        uint64_t took = read_counter() - before;

        if (took < shortest) {
            shortest = took;
            best = (struct tick){time, before + took / 2};
        }
    }
    return best;
}

/* An emulated guest reads the host's time stamp counter, but is too slow to calibrate it. */
static uint64_t counter_kilohertz(void)
{
    struct tick first = read_tick();

    nanosleep(&(struct timespec){.tv_nsec = 20 * MILLISECOND}, NULL);

    struct tick second = read_tick();
    return (uint64_t)((double)(second.counter - first.counter) * MILLISECOND /
                      (double)(second.time - first.time));
}

static void add_machine(string_list *arguments, bool emulated)
{
    const char *flags = "";

    /* Under KVM the PIC and the PIT stay, for a host whose processor lacks TSC_DEADLINE. */
    add(arguments, "-machine", "microvm,memory-backend=memory,x-option-roms=off,rtc=on%s",
        emulated ? ",pic=off,pit=off" : "");
    add(arguments, "-accel", "%s", emulated ? "tcg,tb-size=64" : "kvm");
    add(arguments, "-cpu", "%s", emulated ? "Nehalem-v1" : "host");
    if (emulated)
        flags = arena_printf(" tsc=reliable tsc_early_khz=%" PRIu64
                             " no_timer_check mitigations=off norandmaps",
                             counter_kilohertz());
    add(arguments, "-bios", MICROVM_FIRMWARE);
    add(arguments, "-kernel", MICROVM_FILES "/" MICROVM_KERNEL);
    add(arguments, "-append", KERNEL_FLAGS "%s -- microvm", flags);
}

static uint64_t processors(const struct engine_job *job)
{
    uint64_t wanted = job->cpus == UINT64_MAX ? UNLIMITED_PROCESSORS : howmany(job->cpus, 1000);
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
        wanted = MIN(wanted, (uint64_t)CPU_COUNT(&allowed));
    return MIN(wanted, MOST_PROCESSORS);
}

/* Emulated processors spin while they wait for each other, so there one is quicker. */
static void add_resources(string_list *arguments, const struct engine_job *job, bool emulated)
{
    const char *memory = microvm_setting(job, MICROVM_MEMORY);

    add(arguments, "-smp", "%" PRIu64, emulated ? 1 : processors(job));
    add(arguments, "-m", "%sM", memory);
    /* virtiofsd reads and writes the guest's memory directly. */
    add(arguments, "-object", "memory-backend-memfd,id=memory,size=%sM,share=on", memory);
}

/* A sandbox with no network gets no network card, so none of that code of qemu's is in reach. */
static void add_devices(string_list *arguments, bool has_network, struct qemu_files files)
{
    add(arguments, "-global", "virtio-mmio.force-legacy=false");
    add(arguments, "-chardev", "stdio,id=console,signal=off");
    add(arguments, "-serial", "chardev:console");
    add(arguments, "-chardev", "socket,id=share,fd=%d", files.share);
    add(arguments, "-device", "vhost-user-fs-device,chardev=share,tag=" MICROVM_SHARE_TAG);
    add(arguments, "-chardev", "socket,id=port,fd=%d", files.serial);
    add(arguments, "-device", "virtio-serial-device,max_ports=2");
    add(arguments, "-device", "virtserialport,chardev=port,nr=1");
    if (!has_network)
        return;
    add(arguments, "-netdev",
        "user,id=network,ipv6=off,net=" MICROVM_NETWORK ",host=" MICROVM_ROUTER
        ",dns=" MICROVM_UNUSED_DNS ",dhcpstart=" MICROVM_ADDRESS);
    /* With no link status to wait for, the card is up as soon as the guest says so. */
    add(arguments, "-device", "virtio-net-device,netdev=network,status=off");
}

/* With the least that opens /dev/kvm: its group, or else its owner, and no capability. */
static struct oci_user user_for_kvm(struct oci_user user)
{
    struct stat device;

    if (process_in_user_namespace() || stat("/dev/kvm", &device) < 0 || device.st_mode & S_IWOTH)
        return user;
    if (device.st_mode & S_IWGRP)
        user.gid = device.st_gid;
    else
        user.uid = device.st_uid;
    return user;
}

pid_t qemu_start(const struct engine_job *job, struct qemu_files files, int log)
{
    bool emulated = text_equal(microvm_setting(job, MICROVM_ACCELERATOR), "tcg");
    const int kept[] = {files.initramfs, files.share, files.serial};
    struct child child = {.user = emulated ? child_nobody() : user_for_kvm(child_nobody()),
                          .kept = kept,
                          .kept_count = ARRAY_SIZE(kept)};

    LIST_APPEND(child.arguments, microvm_setting(job, MICROVM_QEMU));
    LIST_APPEND(child.arguments, "-nodefaults");
    LIST_APPEND(child.arguments, "-no-user-config");
    LIST_APPEND(child.arguments, "-no-reboot");
    add(&child.arguments, "-display", "none");
    add(&child.arguments, "-sandbox",
        "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    add_machine(&child.arguments, emulated);
    add(&child.arguments, "-initrd", "/proc/self/fd/%d", files.initramfs);
    add_resources(&child.arguments, job, emulated);
    add_devices(&child.arguments, job->has_network, files);
    return child_start(&child, log);
}
