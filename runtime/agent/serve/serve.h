/* `agentsbx serve`: E2B's API. The server's own process reads nothing from a client. It forks a
 * confined parser for each connection (parser.h), and a process for each request (dispatch.h). */
#pragma once

int serve_main(void);
