#include "install/doctor.h"
#include "cli/command.h"

static int run(const struct runtime *runtime, string_list arguments)
{
    (void)arguments;
    return doctor_examine(runtime) ? 0 : 1;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "check that this machine can run sandboxes, and say how to mend it",
    .run = run,
};
