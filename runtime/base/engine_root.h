/* The root of an engine, such as runsc, that runs a sandbox's workload. It is read-only. Unless it
 * is bare, it has ENGINE_RUN, a /proc, and a /dev with the usual harmless devices. */
#pragma once

#define ENGINE_ROOTFS "/rootfs" /* the sandbox's root, with every mount but the kernel's own */
#define ENGINE_RUN "/run"       /* writable and small, as is /tmp */
#define ENGINE_LAUNCHER "/agentsbx-launcher"
#define ENGINE_GUEST "/agentsbx-guest"
#define ENGINE_SOCKET ENGINE_RUN "/sessions"
