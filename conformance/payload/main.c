#include "payload.h"

static struct verb *verbs;

void verb_register(struct verb *verb)
{
    verb->next = verbs;
    verbs = verb;
}

const char *outcome(long result)
{
    return result < 0 ? strerrorname_np(errno) : "ok";
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (const struct verb *verb = verbs; verb && argc > 1; verb = verb->next)
        if (strcmp(verb->name, argv[1]) == 0 && argc - 2 >= verb->least_arguments)
            return verb->run(argv + 2);
    for (const struct verb *verb = verbs; verb; verb = verb->next)
        fprintf(stderr, "usage: payload %s %s\n", verb->name, verb->usage);
    return 2;
}
