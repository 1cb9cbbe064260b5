#include "cli/command.h"

int command_failure_code;
