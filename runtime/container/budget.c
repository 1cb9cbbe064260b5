#include "container/lifecycle.h"

struct json *container_budget(const struct container *container)
{
    struct budget budget = {0};
    OWNED_FD int answer = -1;

    if (container->state.supervisor.pid &&
        supervisor_ask(container_supervisor(container), CONTROL(CONTROL_BUDGET), &answer) < 0)
        return NULL;
    if (answer >= 0 && fd_receive(answer, &budget, sizeof(budget), NULL, 0) < 0)
        return NULL;
    return schema_encode(&budget_schema, &budget);
}
