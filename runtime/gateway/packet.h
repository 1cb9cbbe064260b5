/* Where an IP packet was going. A pure function of its first bytes. */
#pragma once

#include "gateway/endpoint.h"

struct packet {
    struct endpoint to; /* with a port only for UDP */
    bool is_udp;
};

bool packet_parse(const uint8_t *bytes, size_t size, struct packet *packet);
