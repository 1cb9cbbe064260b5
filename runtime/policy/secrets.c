#include "policy/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/credentials.h"

enum { SHORTEST_TOKEN = 20 };

// clang-format off
const char *const token_prefixes[] = {
    "AKIA", "ASIA", "ABSK", "bedrock-api-key-", "AIza", "AQ.", "ya29.", "GOCSPX-",
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_",
    "glpat-", "glptt-", "glrt-", "glrtr-", "glcbt-", "gldt-", "gloas-", "glft-", "glffct-",
    "glimt-", "glagent-", "glsoat-",
    "xox", "xapp-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "sk-", "hf_", "npm_",
    "pypi-AgE", "dckr_pat_", "eyJ", "-----BEGIN ", NULL};
// clang-format on

static bool ends_in(const char *text, size_t length, const char *ending)
{
    size_t size = strlen(ending);

    return length >= size && strncasecmp(text + length - size, ending, size) == 0;
}

/* As in DB_PASS and dbPass, but not BYPASS. */
static bool starts_word(const char *text, size_t at)
{
    return at == 0 || !isalpha((unsigned char)text[at - 1]) ||
           (islower((unsigned char)text[at - 1]) && isupper((unsigned char)text[at]));
}

bool secret_is_named(const char *text, size_t length)
{
    static const char *const harmless[] = {"PUBLIC_KEY", "PUBLIC-KEY", "PUBLICKEY", "GPG_KEY",
                                           "--KEY"};
    static const char *const endings[] = {"TOKEN",      "SECRET",      "PASSWORD",  "PASSWD",
                                          "PASSPHRASE", "CREDENTIALS", "APIKEY",    "SSHPASS",
                                          "MYSQL_PWD",  "CREDENTIAL",  "SECRETKEY", "KEY_BASE"};
    static const char *const words[] = {"KEY", "PASS", "PW", "PAT"};

    FOR_EACH_IN_ARRAY(ending, harmless)
        if (ends_in(text, length, *ending))
            return false;
    FOR_EACH_IN_ARRAY(ending, endings)
        if (ends_in(text, length, *ending))
            return true;
    FOR_EACH_IN_ARRAY(word, words)
        if (ends_in(text, length, *word) && starts_word(text, length - strlen(*word)))
            return true;
    return false;
}

/* Not in the middle of a word such as "disk-usage", and with enough after it. */
static bool may_start_token(const char *text, const char *at)
{
    static const char characters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.+/";
    bool after_escape = at - text >= 2 && at[-2] == '\\';

    return *at == '-' || ((at == text || !isalpha((unsigned char)at[-1]) || after_escape) &&
                          strspn(at, characters) >= SHORTEST_TOKEN);
}

bool secret_may_be_token(const char *text)
{
    for (const char *const *prefix = token_prefixes; *prefix; prefix++)
        for (const char *at = text; (at = strstr(at, *prefix)); at++)
            if (may_start_token(text, at))
                return true;
    return false;
}

static bool may_hold_secret(const char *text)
{
    const char *url = strstr(text, "://");

    for (const char *equals = text; (equals = strchr(equals, '=')); equals++)
        if (equals[1] && secret_is_named(text, (size_t)(equals - text)))
            return true;
    return (url && strchr(url, '@')) || secret_may_be_token(text);
}

/* As after `sh -c` or `bash -lc`. */
static bool is_script(const char *previous, const char *argument)
{
    return previous[0] == '-' && previous[1] != '-' && text_ends_with(previous, "c") &&
           strpbrk(argument, " \n;");
}

void policy_find_secrets(const struct oci_process *process, struct plan *plan)
{
    const char *previous = "";

    FOR_EACH(variable, process->env)
        if (may_hold_secret(*variable) && !credential_is_harmless(*variable))
            LIST_APPEND(plan->secrets, *variable);
    FOR_EACH(argument, process->args) {
        if (may_hold_secret(*argument))
            LIST_APPEND(plan->secrets,
                        arena_printf("%s%s", is_script(previous, *argument) ? " " : "", *argument));
        previous = *argument;
    }
}
