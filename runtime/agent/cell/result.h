/* Builds a cell's result from the link's frames. Their number and size are bounded by then, but
 * what they hold is still the workload's choice. */
#pragma once

#include "agent/cell/cell.h"
#include "base/frame.h"

struct result_builder {
    const struct cell_request *request;
    struct cell_result *result;
    struct buffer streams[2];
    size_t told[2];   /* bytes of each that `on_text` has had */
    size_t displayed; /* objects that `on_display` has had */
};

/* For any frame but the last. */
void result_take(struct result_builder *builder, const struct frame *frame);
/* Frees the builder. `record` is NULL if none came. */
void result_finish(struct result_builder *builder, struct json *record);
