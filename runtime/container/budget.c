#include "container/lifecycle.h"

struct json *container_budget(const struct container *container)
{
    struct budget budget = {0};

    if (container->state.supervisor.pid &&
        supervisor_ask_budget(container_supervisor(container), &budget) < 0)
        return NULL;
    return schema_encode(&budget_schema, &budget);
}
