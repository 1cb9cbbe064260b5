#include "policy/upstream.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/keys.h"
#include "policy/message.h"

#define SCHEME "http://"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { USER_LIMIT = 256, PASSWORD_LIMIT = 4096 };

static bool has_control(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (iscntrl((unsigned char)text[i]))
            return true;
    return false;
}

static int parse_user(const char *text, struct upstream *upstream)
{
    char *user = arena_alloc(strlen(text) + 1);
    size_t size = 0;

    if (strchr(text, ':'))
        return error_new("the URL has a password, which records would show: put that in a file, "
                         "and add ,password-file=PATH");
    for (const char *at = text; *at; at++) {
        bool escaped =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);

        user[size++] = (char)(escaped ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += escaped ? 2 : 0;
    }
    if (!size || size > USER_LIMIT || has_control(user, size) || strchr(user, ':'))
        return error_new("the user must be 1 to %d bytes, with no colon or control character",
                         USER_LIMIT);
    upstream->user = user;
    return 0;
}

static int parse_url(char *url, struct upstream *upstream)
{
    struct allow_rule rule;

    if (strncasecmp(url, SCHEME, strlen(SCHEME)) != 0)
        return error_new("only a plain HTTP proxy will do: begin with " SCHEME "HOST:PORT");

    char *authority = url + strlen(SCHEME), *host = strrchr(authority, '@');
    if (host)
        *host++ = '\0';
    if (host && parse_user(authority, upstream) < 0)
        return -1;
    host = host ?: authority;
    if (text_ends_with(host, "/"))
        host[strlen(host) - 1] = '\0';
    if (strpbrk(host, "/*") || allow_parse(host, &rule) < 0 || rule.port == ALLOW_WEB_PORTS)
        return error_new("the URL must be " SCHEME "[USER@]HOST:PORT, with a port and no path");
    upstream->host = rule.kind == ALLOW_NAME ? rule.name : address_format(&rule.network);
    upstream->port = (uint16_t)rule.port;
    return 0;
}

/* As in NO_PROXY, an entry with no port has them all, and ".name" is "*.name". */
static int add_exception(const char *text, struct upstream *upstream)
{
    const char *entry = text_trim(text);
    struct allow_rule rule;

    if (upstream->except.count == KEY_LIST_LIMIT)
        return error_new("except has too many entries: keep to %d", KEY_LIST_LIMIT);
    if (allow_parse(*entry == '.' ? arena_printf("*%s", entry) : entry, &rule) < 0)
        return error_wrap("except");
    if (rule.port == ALLOW_WEB_PORTS)
        rule.port = ALLOW_ALL_PORTS;
    LIST_APPEND(upstream->except, rule);
    return 0;
}

static int set_option(const char *name, const char *value, struct upstream *upstream)
{
    if (text_equal(name, "except"))
        return add_exception(value, upstream);
    if (text_equal(name, "password-file")) {
        upstream->password_file = value;
        return *value == '/' && !has_control(value, strlen(value))
                   ? 0
                   : error_new("password-file must be an absolute path");
    }
    if (!text_equal(name, "by"))
        return error_new("an option is unknown: use password-file=PATH, by=address, by=name or "
                         "except=ENTRY");
    upstream->by_name = text_equal(folded(value), "name");
    if (!upstream->by_name && !text_equal(folded(value), "address"))
        return error_new("by cannot be \"%.40s\": use address or name", value);
    return 0;
}

static int parse(const char *text, struct upstream *upstream)
{
    string_list parts = text_split(text, ",");
    const char *name = "";

    if (parse_url(text_trim(parts.count ? parts.items[0] : ""), upstream) < 0)
        return -1;
    for (size_t i = 1; i < parts.count; i++) {
        char *value = text_trim(parts.items[i]);

        /* A part with no "=" is one more exception. */
        if (strchr(value, '='))
            name = folded(strsep(&value, "="));
        else if (!text_equal(name, "except"))
            name = "";
        if (set_option(name, text_trim(value), upstream) < 0)
            return -1;
    }
    if (!upstream->user != !upstream->password_file)
        return error_new("a user and password-file go together: write " SCHEME
                         "USER@HOST:PORT,password-file=PATH");
    return 0;
}

int upstream_parse(const char *text, struct upstream *upstream)
{
    struct upstream parsed = {0};

    if (parse(text, &parsed) < 0)
        return error_wrap("proxy");
    *upstream = parsed;
    return 0;
}

static const char *format_user(const char *user)
{
    string_list pieces = {0};

    for (const unsigned char *at = (const unsigned char *)user; *at; at++)
        LIST_APPEND(pieces,
                    arena_printf(isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at));
    return arena_printf("%s@", text_join(pieces, ""));
}

const char *upstream_format(const struct upstream *upstream)
{
    string_list parts = {0};

    LIST_APPEND(parts,
                arena_printf(strchr(upstream->host, ':') ? SCHEME "%s[%s]:%u" : SCHEME "%s%s:%u",
                             upstream->user ? format_user(upstream->user) : "", upstream->host,
                             upstream->port));
    if (upstream->password_file)
        LIST_APPEND(parts, arena_printf("password-file=%s", upstream->password_file));
    if (upstream->by_name)
        LIST_APPEND(parts, "by=name");
    FOR_EACH(exception, upstream->except) {
        struct allow_rule rule = *exception;

        rule.port = rule.port == ALLOW_ALL_PORTS ? ALLOW_WEB_PORTS : rule.port;
        LIST_APPEND(parts, arena_printf(exception == upstream->except.items ? "except=%s" : "%s",
                                        allow_format(&rule)));
    }
    return text_join(parts, ",");
}

static int add_member(const char *name, const struct json *value, string_list *parts)
{
    if (value->kind != JSON_STRING)
        return error_new("proxy: %.40s must be a string, not %s", name,
                         json_kind_name(value->kind));
    LIST_APPEND(*parts, arena_printf("%s=%s", name, value->text));
    return 0;
}

static int join_members(const struct json *object, string_list *parts)
{
    const struct json *url = json_get(object, "url");

    if (!url || url->kind != JSON_STRING)
        return error_new("proxy needs \"url\": \"" SCHEME "HOST:PORT\"");
    LIST_APPEND(*parts, url->text);
    FOR_EACH(member, object->children) {
        const char *name = (*member)->key;

        if (json_get(object, name) != *member)
            return error_new("proxy: \"%.40s\" is there twice: keep one", name);
        if (text_equal(name, "except") && (*member)->kind == JSON_ARRAY) {
            FOR_EACH(entry, (*member)->children)
                if (add_member(name, *entry, parts) < 0)
                    return -1;
        } else if (*member != url && add_member(name, *member, parts) < 0) {
            return -1;
        }
    }
    return 0;
}

const char *upstream_from_object(const struct json *object)
{
    string_list parts = {0};

    if (object->children.count <= KEY_LIST_LIMIT)
        return join_members(object, &parts) < 0 ? NULL : text_join(parts, ",");
    error_new("proxy has too many members: use url, password-file, by and except");
    return NULL;
}

static int read_password(const char *path, const char **password)
{
    struct stat status;
    size_t size;

    /* Each start reads it afresh, and opening a FIFO would hang. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_new("%s is not a regular file: name one that holds the password", path);

    const char *text = file_read(AT_FDCWD, path, PASSWORD_LIMIT, &size);
    if (!text)
        return -1;
    *password = text_trim(text_after(text, BYTE_ORDER_MARK) ?: text);
    if (!**password || strlen(text) != size || has_control(*password, strlen(*password)))
        return error_new("%s must hold the password alone, on one line of UTF-8", path);
    return 0;
}

const char *upstream_credentials(const struct upstream *upstream)
{
    const char *password = "";

    if (!upstream->user)
        return "";
    if (read_password(upstream->password_file, &password) == 0)
        return arena_printf("%s:%s", upstream->user, password);
    policy_result(error_wrap("proxy: password-file"));
    return NULL;
}
