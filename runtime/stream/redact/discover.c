#include "stream/redact/discover.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/credentials.h"
#include "policy/secrets.h"
#include "stream/redact/redact.h"
#include "stream/redact/spellings.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define NAME_CHARACTERS CAPITALS "abcdefghijklmnopqrstuvwxyz.-"

static void add(string_list *secrets, enum secret_kind kind, const char *label, const char *value)
{
    const char *trimmed = text_trim(value);
    const char *secret = arena_printf("%c%s\n%s", kind, label, trimmed);

    if (*trimmed && !credential_is_placeholder(trimmed) && !text_listed(*secrets, secret))
        LIST_APPEND(*secrets, secret);
}

/* NAME=VALUE, and --env=NAME=VALUE. */
static bool find_variable(const char *text, string_list *secrets)
{
    for (size_t length; text[length = strspn(text, NAME_CHARACTERS)] == '='; text += length + 1) {
        if (secret_is_named(text, length)) {
            add(secrets, SECRET_VARIABLE, arena_copy(text, length), text + length + 1);
            return true;
        }
        if (*text != '-')
            break;
    }
    return false;
}

/* The shell's word at the start of the text, or "" if it is computed. */
static const char *literal_word(const char *text)
{
    bool quoted = *text == '\'' || *text == '"';
    const char *stops = !quoted ? " \t\r\n;&|<>),'\"$`([\\" : *text == '"' ? "\"$`" : "'";
    const char *word = text + quoted;
    size_t length = strcspn(word, stops);

    if (quoted ? word[length] != *text : word[length] && strchr("$`([", word[length]))
        return "";
    return arena_copy(word, length);
}

/* `export API_KEY=value; ...` or `-Ddb.password=value` among other words. Code has `key=name` too,
 * so only a name in capitals or an option counts. */
static void find_assignments(const char *text, string_list *secrets)
{
    while (*text) {
        size_t length = strspn(text, NAME_CHARACTERS);

        if (text[length] == '=' && (*text == '-' || strspn(text, CAPITALS) == length) &&
            secret_is_named(text, length)) {
            const char *value = literal_word(text + length + 1);

            add(secrets, strlen(value) < WEAK_LENGTH ? SECRET_GUESS : SECRET_VARIABLE,
                arena_copy(text, length), value);
        }
        text += length ?: 1;
    }
}

static const char *percent_decoded(const char *text)
{
    char *decoded = arena_strdup(text), *end = decoded;

    for (; *text; text++) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *end++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        } else {
            *end++ = *text;
        }
    }
    *end = '\0';
    return decoded;
}

/* In `host:80?to=a@b` it is a port, and in `user:$PASSWORD@host` a script's variable. */
static bool is_password(const char *password, bool in_script)
{
    size_t digits = strspn(password, "0123456789");

    return !(digits && (password[digits] == '?' || password[digits] == '#')) &&
           !(in_script && (*password == '$' || *password == '{'));
}

static void find_passwords(const char *text, string_list *secrets)
{
    for (const char *url = text; (url = strstr(url, "://"));) {
        url += strlen("://");
        char *user = arena_copy(url, strcspn(url, "/ \t\r\n\""));
        char *at = strrchr(user, '@'), *colon = strchr(user, ':');

        if (!at || !colon || colon > at)
            continue;
        *at = *colon = '\0';
        if (is_password(colon + 1, *text == ' ')) {
            add(secrets, SECRET_PASSWORD, user, colon + 1);
            add(secrets, SECRET_PASSWORD, user, percent_decoded(colon + 1));
        }
    }
}

static void append(void *context, const char *bytes, size_t size)
{
    char **end = context;

    *end = mempcpy(*end, bytes, size);
}

/* No token has a star, so each run of bytes that `redact=tokens` changes is one. */
static int find_tokens(const char *text, string_list *secrets)
{
    char *starred = arena_strdup(text), *end = starred;
    struct redactor *redactor =
        redactor_new(&(struct policy){.redact = text_split("tokens", ",")}, append, &end);

    if (!redactor)
        return -1;
    redactor_write(redactor, text, strlen(text));
    redactor_release(redactor, false);
    redactor_free(redactor);
    for (size_t at = 0, length; text[at]; at += length ?: 1) {
        for (length = 0; text[at + length] != starred[at + length];)
            length++;
        if (length)
            add(secrets, SECRET_VARIABLE, "", arena_copy(text + at, length));
    }
    return 0;
}

int discover_secrets(string_list texts, string_list *secrets)
{
    const char *all = text_join(texts, "\n;\n");

    FOR_EACH(text, texts) {
        if (!find_variable(*text, secrets))
            find_assignments(*text, secrets);
        find_passwords(*text, secrets);
    }
    return secret_may_be_token(all) ? find_tokens(all, secrets) : 0;
}
