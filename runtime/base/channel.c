#include "base/channel.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

int channel_send(int channel, uint32_t kind, int value, const char *text, int fd)
{
    struct channel_message message = {kind, value, ""};

    snprintf(message.text, sizeof(message.text), "%s", text ?: "");
    size_t size = offsetof(struct channel_message, text) + strlen(message.text);
    return fd < 0 ? fd_write_all(channel, &message, size)
                  : fd_send(channel, &message, size, &fd, 1);
}

int channel_receive(int channel, struct channel_message *message, int *fd)
{
    *message = (struct channel_message){.kind = CHANNEL_CLOSED};
    ssize_t size = fd ? fd_receive(channel, message, sizeof(*message) - 1, fd, 1)
                      : TEMP_FAILURE_RETRY(read(channel, message, sizeof(*message) - 1));

    if (size < 0)
        return error_errno("read from the container's channel");
    if (message->kind != CHANNEL_FAILED)
        return 0;

    struct error error = {.number = message->value};
    memcpy(error.message, message->text, sizeof(error.message));
    error_restore(&error);
    return -1;
}

void channel_fail(int channel)
{
    channel_send(channel, CHANNEL_FAILED, error_number(), error_message(), -1);
}
