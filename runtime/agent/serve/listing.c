/* The routes that list sandboxes and snapshots. */
#include <stdlib.h>
#include <string.h>

#include "agent/call.h"
#include "agent/serve/control.h"
#include "agent/serve/filter.h"
#include "agent/serve/life.h"
#include "base/text.h"

static int compare(const void *left, const void *right, void *filter)
{
    const struct lease *a = left, *b = right;
    int order = (a->started > b->started) - (a->started < b->started);

    order = order ?: strcmp(a->sandbox, b->sandbox);
    return ((const struct filter *)filter)->oldest_first ? order : -order;
}

static int respond_with_page(struct http_request *request, struct filter *filter, lease_list leases,
                             struct json *(*describe)(const struct lease *))
{
    struct lease before = {.started = filter->last_started, .sandbox = filter->last_sandbox};
    struct json *page = json_new(JSON_ARRAY);

    if (leases.count)
        qsort_r(leases.items, leases.count, sizeof(*leases.items), compare, filter);
    FOR_EACH(lease, leases) {
        if (before.sandbox && compare(lease, &before, filter) <= 0)
            continue;
        if ((int64_t)page->children.count == filter->limit) {
            http_add_header(request, "X-Next-Token", filter_token(lease - 1));
            break;
        }
        json_append(page, describe(lease));
    }
    return http_respond_json(request, 200, page);
}

static bool matches(const struct filter *filter, const struct lease *lease)
{
    FOR_EACH(pair, filter->metadata)
        if (!text_equal(string_map_get(lease->metadata, pair->key), pair->value))
            return false;
    return (life_is_paused(lease) ? filter->paused : filter->running) &&
           lease->started >= filter->started_after &&
           (!filter->template || text_equal(filter->template, lease->template));
}

static bool is_alive(const struct json *containers, const struct lease *lease)
{
    FOR_EACH(container, containers->children) {
        const struct json *id = json_get(*container, "id");
        const struct json *status = json_get(*container, "status");

        if (id && status && text_equal(id->text, lease->sandbox))
            return !text_equal(status->text, "stopped");
    }
    return lease->state == LEASE_SAVED;
}

int route_list(struct http_request *request, const char *id)
{
    lease_list leases = leases_list(LEASE_SANDBOX), kept = {0};
    const struct json *containers;
    struct filter filter;

    (void)id;
    if (filter_parse(request, &filter) < 0)
        return bad_request();
    if (!(containers = call_json(WORDS("list", "--format=json"))))
        return -1;
    FOR_EACH(lease, leases) {
        if (lease->state == LEASE_STARTING)
            continue;

        bool stands = (!life_is_due(lease) && is_alive(containers, lease)) ||
                      control_claim(lease->id, lease) == 0;
        lease_unlock(lease);
        if (stands && matches(&filter, lease))
            LIST_APPEND(kept, *lease);
    }
    return respond_with_page(request, &filter, kept, control_describe_listed);
}

int route_list_snapshots(struct http_request *request, const char *id)
{
    const char *source = http_query(request, "sandboxID"), *name = http_query(request, "name");
    lease_list snapshots = leases_list(LEASE_SNAPSHOT), kept = {0};
    struct filter filter;

    (void)id;
    if (filter_parse(request, &filter) < 0)
        return bad_request();
    FOR_EACH(snapshot, snapshots) {
        const char *tag = name ? text_after(snapshot_label(snapshot), name) : "";

        if (snapshot->state == LEASE_RUNNING && tag && (!*tag || *tag == ':') &&
            (!source || text_equal(source, snapshot->source)))
            LIST_APPEND(kept, *snapshot);
    }
    return respond_with_page(request, &filter, kept, snapshot_describe);
}
