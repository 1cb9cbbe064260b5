/* What the microVM's parts agree on: `setup microvm`, the back end's plan, the launcher, and the
 * guest's init. */
#pragma once

#include <stdint.h>

/* The folder that `setup microvm` fills, and where it appears in the engine's root. */
#define MICROVM_FILES_SETTING "guest"
#define MICROVM_FILES_DEFAULT "/usr/local/lib/agentsbx/microvm"
#define MICROVM_FILES "/microvm"
#define MICROVM_KERNEL "vmlinux"
#define MICROVM_MODULES "modules" /* their names sort in the order of loading */

#define MICROVM_VIRTIOFSD "/virtiofsd"
#define MICROVM_FIRMWARE "/qboot.rom"
#define MICROVM_SHARE_TAG "rootfs"

/* The initramfs has MICROVM_MODULES, /init, and these. */
#define MICROVM_JOB "job"   /* the engine_job */
#define MICROVM_SEED "seed" /* for the guest's random numbers */

/* Keys of engine_job.settings. */
#define MICROVM_QEMU "qemu"
#define MICROVM_ACCELERATOR "accelerator"
#define MICROVM_MEMORY "memory"               /* the guest's, in MiB */
#define MICROVM_FILE_CAPABILITIES "file-caps" /* virtiofsd's; unset if it runs as the workload */
#define MICROVM_HOST_LOOPBACK "host-loopback" /* from `allow`: ADDRESS/PREFIX/PORT, ... */
#define MICROVM_LISTENERS "listeners"         /* from `ingress`: ADDRESS/PORT/GUEST-PORT, ... */
#define MICROVM_OWN_ADDRESSES "own-addresses" /* the launcher adds these */

/* Starts the line on the console with which the guest's init gives up. */
#define MICROVM_FAILURE "agentsbx-guest: "

/* qemu's user-mode network. RFC 7335 keeps the range for such a link inside one host. */
#define MICROVM_NETWORK "192.0.0.0/29"
#define MICROVM_ROUTER "192.0.0.2"
#define MICROVM_UNUSED_DNS "192.0.0.3"
#define MICROVM_ADDRESS "192.0.0.4"

enum { MICROVM_NETWORK_PREFIX = 29, MICROVM_SEED_SIZE = 64 };
