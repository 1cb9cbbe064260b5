/* Every repeat here is possessive, and is either short, or starts only at the edge of its run, or
 * consumes what it reads: no stream can make these slow. */
#include "stream/redact/shapes.h"

#include <ctype.h>

#include "policy/secrets.h"

/* Not inside a word. The letter of an escape, as in JSON's \n, doesn't count as one. */
#define EDGE "(?:(?<![\\w-])|(?<=\\\\[nrt]))"
#define ALNUM "[A-Za-z0-9]"
#define BASE64URL "[\\w-]"
/* The rest of a JWT, or the version and checksum of one of GitLab's routable tokens. */
#define SEGMENTS "(?:\\." BASE64URL "++){0,2}+"

/* From its header through its footer, if it has one, in plain text or in a JSON string. */
#define PRIVATE_KEY \
    "-----BEGIN [A-Z0-9 ]{0,16}PRIVATE KEY(?: BLOCK)?-----" \
    "(?=(?:\\s|\\\\[nr]){0,64}+(?:[A-Za-z0-9+/]{32}|Proc-Type:|Version:|Comment:))" \
    "(?:[A-Za-z0-9+/=\\s:,.]++|\\\\[nr/]|-(?!----))*+(?:-----END [A-Z0-9 ]{1,40}+-----)?"

// clang-format off
/* Each starts with one of token_prefixes. */
static const char tokens[] =
    "(?:AKIA|ASIA)[A-Z2-7]{16}(?![A-Za-z0-9])"                         /* AWS */
    "|(?:" EDGE "ABSK|bedrock-api-key-)[A-Za-z0-9+/]{40,}+={0,2}+"
    "|AIza" BASE64URL "{35}|(?:ya29\\.|GOCSPX-)" BASE64URL "{20,}+"    /* Google */
    "|" EDGE "AQ\\." BASE64URL "{30,}+"
    "|ghs_(?:\\d{1,20}+_" BASE64URL "{8,}+|" ALNUM "{36,}+)" SEGMENTS  /* GitHub */
    "|gh[pour]_" ALNUM "{36,}+|github_pat_\\w{22,}+"
    "|gl(?:pat|ptt|rtr?|cbt|dt|oas|ft|ffct|imt|agent|soat)-"           /* GitLab */
        BASE64URL "{20,}+" SEGMENTS
    "|(?:xox[abeprs]|xapp-\\d)-[A-Za-z0-9-]{10,}+"                     /* Slack */
    "|[sr]k_(?:live|test)_" ALNUM "{16,}+"                             /* Stripe */
    "|" EDGE "sk-" ALNUM "{20,}+"                                      /* OpenAI */
    "|sk-(?:ant|proj|svcacct|admin|or-v1)-" BASE64URL "{20,}+"         /* Anthropic, OpenRouter */
    "|" EDGE "hf_" ALNUM "{30,}+"                                      /* Hugging Face */
    "|npm_" ALNUM "{36,}+|pypi-AgE" BASE64URL "{50,}+"                 /* npm, PyPI */
    "|dckr_pat_" BASE64URL "{27,}+"                                    /* Docker Hub */
    "|" EDGE "eyJ" BASE64URL "{8,}+\\.eyJ" BASE64URL "{8,}+\\." BASE64URL "*+" /* JWT */
    "|" PRIVATE_KEY;

static const char contacts[] =
    "(?:(?<![\\w.%+\\\\-])|(?<=\\\\[nrt]))[\\w.%+-]{1,64}+@"           /* e-mail address */
        "(?:[A-Za-z0-9-]{1,63}+\\.(?=" ALNUM ")){1,8}+[A-Za-z]{2,24}+"
    "|" EDGE "(?!000|666|9)\\d{3}-\\d\\d-\\d{4}(?![\\w-])"             /* US social security */
    "|" EDGE "\\+[1-9](?:[ -]?\\d){9,14}+(?!\\w|\\.\\d)"               /* telephone */
    "|\\(\\d{3}\\) ?\\d{3}-\\d{4}(?!\\d)";

static const char card[] =
    EDGE "(?<!\\d\\.)[2-6]\\d{3}"
    "(?:\\d{9,15}+|([ -])\\d{4}\\1\\d{4}\\1\\d{4}|([ -])\\d{6}\\2\\d{4,5}+)(?!\\w|\\.\\d)";

static const char bank_account[] =
    EDGE "[A-Z]{2}\\d\\d(?:[A-Z0-9]{11,30}+|(?: [A-Z0-9]{4}){2,7}+(?: [A-Z0-9]{1,3}+)?)(?!\\w)";
// clang-format on

static bool passes_luhn(const char *match, size_t size)
{
    unsigned sum = 0, digits = 0;

    while (size--) {
        if (!isdigit((unsigned char)match[size]))
            continue;
        unsigned value = (unsigned)(match[size] - '0') << digits++ % 2;
        sum += value / 10 + value % 10;
    }
    return sum % 10 == 0;
}

/* ISO 13616: with its first four characters moved to the end, and letters as 10 to 35. */
static bool passes_iban_check(const char *match, size_t size)
{
    int remainder = 0;

    for (size_t i = 0; i < size; i++) {
        char character = match[(i + 4) % size];

        if (isdigit((unsigned char)character))
            remainder = (remainder * 10 + character - '0') % 97;
        else if (character != ' ')
            remainder = (remainder * 100 + character - 'A' + 10) % 97;
    }
    return remainder == 1;
}

const struct shape builtin_shapes[] = {
    {.name = "tokens", .expression = tokens, .prefixes = token_prefixes},
    {.name = "pii", .expression = contacts},
    {.name = "pii", .expression = card, .confirm = passes_luhn},
    {.name = "pii", .expression = bank_account, .confirm = passes_iban_check},
    {0},
};
