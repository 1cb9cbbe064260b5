/* The handlers that envd.c lists. */
#pragma once

#include "agent/guest_link.h"
#include "agent/serve/envd/rpc.h"

/* process.c */
int process_start(struct rpc *rpc);
int process_connect(struct rpc *rpc);
int process_list(struct rpc *rpc, struct json *reply);
int process_send_input(struct rpc *rpc, struct json *reply);
int process_close_stdin(struct rpc *rpc, struct json *reply);
int process_send_signal(struct rpc *rpc, struct json *reply);
int process_update(struct rpc *rpc, struct json *reply);

/* filesystem.c */
int filesystem_stat(struct rpc *rpc, struct json *reply);
int filesystem_list(struct rpc *rpc, struct json *reply);
int filesystem_make_dir(struct rpc *rpc, struct json *reply);
int filesystem_move(struct rpc *rpc, struct json *reply);
int filesystem_remove(struct rpc *rpc, struct json *reply);
/* An EntryInfo. */
struct json *filesystem_entry_json(const struct file_entry *entry);

/* watch.c */
int watch_stream(struct rpc *rpc);
int watcher_create(struct rpc *rpc, struct json *reply);
int watcher_events(struct rpc *rpc, struct json *reply);
int watcher_remove(struct rpc *rpc, struct json *reply);

/* transfer.c */
int transfer_download(struct http_request *request, const struct lease *lease);
int transfer_upload(struct http_request *request, const struct lease *lease);

/* contexts.c */
int context_execute(struct http_request *request, const struct lease *lease);
int context_list(struct http_request *request, const struct lease *lease);
int context_create(struct http_request *request, const struct lease *lease);
int context_restart(struct http_request *request, const struct lease *lease);
int context_remove(struct http_request *request, const struct lease *lease);
