#include "agent/serve/envd/envd.h"

#include "agent/serve/envd/routes.h"
#include "base/text.h"

static const struct rpc_method methods[] = {
    {"/process.Process/Start", .stream = process_start},
    {"/process.Process/Connect", .stream = process_connect},
    {"/process.Process/List", .unary = process_list},
    {"/process.Process/SendInput", .unary = process_send_input},
    {"/process.Process/CloseStdin", .unary = process_close_stdin},
    {"/process.Process/SendSignal", .unary = process_send_signal},
    {"/process.Process/Update", .unary = process_update},
    {"/filesystem.Filesystem/Stat", .unary = filesystem_stat},
    {"/filesystem.Filesystem/ListDir", .unary = filesystem_list},
    {"/filesystem.Filesystem/MakeDir", .unary = filesystem_make_dir},
    {"/filesystem.Filesystem/Move", .unary = filesystem_move},
    {"/filesystem.Filesystem/Remove", .unary = filesystem_remove},
    {"/filesystem.Filesystem/WatchDir", .stream = watch_stream},
    {"/filesystem.Filesystem/CreateWatcher", .unary = watcher_create},
    {"/filesystem.Filesystem/GetWatcherEvents", .unary = watcher_events},
    {"/filesystem.Filesystem/RemoveWatcher", .unary = watcher_remove},
};

static int health(struct http_request *request, const struct lease *lease)
{
    (void)lease;
    return http_respond(request, 204, NULL, NULL, 0);
}

static const struct {
    const char *method, *path; /* a path that ends in a slash is a prefix */
    int (*serve)(struct http_request *request, const struct lease *lease);
} routes[] = {
    {"GET", "/health", health},
    {"GET", "/files", transfer_download},
    {"POST", "/files", transfer_upload},
    {"POST", "/execute", context_execute},
    {"GET", "/contexts", context_list},
    {"POST", "/contexts", context_create},
    {"POST", "/contexts/", context_restart},
    {"DELETE", "/contexts/", context_remove},
};

int envd_route(struct http_request *request, const struct lease *lease)
{
    const char *path = request->path;

    FOR_EACH_IN_ARRAY(route, routes)
        if (text_equal(request->method, route->method) &&
            (text_ends_with(route->path, "/") ? text_after(path, route->path) != NULL
                                              : text_equal(path, route->path)))
            return route->serve(request, lease);
    FOR_EACH_IN_ARRAY(method, methods)
        if (text_equal(request->method, "POST") && text_equal(path, method->path))
            return rpc_serve(request, lease, method);
    return http_refuse(request, 501, "agentsbx does not serve %s %s inside a sandbox",
                       text_printable(request->method), text_printable(path));
}
