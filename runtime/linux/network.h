/* Network interfaces of a container. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "oci/config.h"

/* Brings up an interface in the caller's namespace. */
int network_bring_up(const char *name);

/* A network namespace takes longer to make than any other part of a container, so a thread makes
 * them while the runtime does the rest. They belong to the runtime's user namespace. */
struct network_stock {
    pthread_t maker;
    bool making;
    size_t wanted, count;
    int namespaces[2];
};

void network_stock_order(struct network_stock *stock, size_t count);
/* Before any clone. */
void network_stock_await(struct network_stock *stock);
void network_stock_close(struct network_stock *stock);

/* Moves the caller to a new namespace that has loopback, up, and nothing else: one from the stock,
 * if it has any. */
int network_make(struct network_stock *stock);

/* Moves linux.netDevices into the namespace of a process, with their lasting global addresses. */
int network_move_devices(const struct oci_config *config, pid_t pid);
