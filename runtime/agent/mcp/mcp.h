/* `agentsbx mcp`: a Model Context Protocol server on standard input and output. */
#pragma once

int mcp_main(void);
