#include "container/lifecycle.h"

enum { ANSWER_MILLISECONDS = 30000 };

struct json *container_budget(const struct container *container)
{
    struct budget budget = {0};
    OWNED_FD int answer = -1;

    if (container->state.supervisor.pid &&
        control_ask(container->dir, container->state.supervisor,
                    &(struct control_message){.kind = CONTROL_BUDGET}, ANSWER_MILLISECONDS, &answer,
                    1) < 0)
        return NULL;
    if (answer >= 0 && fd_receive(answer, &budget, sizeof(budget), NULL, 0) < 0)
        return NULL;
    return schema_encode(&budget_schema, &budget);
}
