#include "agent/serve/envd/envd.h"

#include "base/text.h"

int envd_route(struct http_request *request, const struct lease *lease)
{
    (void)lease;
    if (text_equal(request->path, "/health"))
        return http_respond(request, 204, NULL, NULL, 0);
    return http_refuse(request, 501, "agentsbx does not implement %.200s", request->path);
}

int envd_copy_state(const char *from_folder, const char *to_folder)
{
    (void)from_folder, (void)to_folder;
    return 0;
}
