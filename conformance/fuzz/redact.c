/* A variable or argument, and after a NUL the output in which its secrets are looked for. */
#include "stream/redact/redact.h"
#include "conformance/fuzz/fuzz.h"
#include "stream/redact/discover.h"

static void append(void *context, const char *bytes, size_t size)
{
    char **end = context;

    *end = mempcpy(*end, bytes, size);
}

static char *redacted(const struct secrets *secrets, const char *bytes, size_t size, size_t step)
{
    char *result = arena_alloc(size), *end = result;
    struct redactor *redactor = redactor_new(&(struct policy){0}, append, &end);

    redactor_use_secrets(redactor, secrets);
    for (size_t done = 0; done < size; done += step)
        redactor_write(redactor, bytes + done, step);
    redactor_release(redactor, false);
    redactor_free(redactor);
    assert(end == result + size);
    return result;
}

static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    string_list known = {0};

    assert(discover_secrets((string_list){.items = &text, .count = 1}, &known) == 0);
    struct secrets *secrets = secrets_new(known);
    if (!secrets)
        return;
    const char *whole = redacted(secrets, text, size, size);

    assert(memcmp(whole, redacted(secrets, text, size, 1), size) == 0);
    for (size_t at = 0; at < size; at++)
        assert(whole[at] == text[at] || whole[at] == '*');
    secrets_free(secrets);
}
