/* The containers of a pod, as Kubernetes engines and Podman mark them. */
#pragma once

#include "policy/plan.h"

/* Whether a Kubernetes engine runs it. */
bool pod_is_member(const struct oci_config *config);
/* Whether it claims to be the container that only holds a pod's namespaces. */
bool pod_is_pause(const struct oci_config *config);

/* For a pause container whose requests were refused: whatever they meant, it opens nothing. */
void pod_close_network(struct policy *policy);

/* Lifts the deadline. An image can make the claim too, so all else shrinks to what a pause needs.
 */
void pod_limit_pause(struct policy *policy, struct oci_config *config);
