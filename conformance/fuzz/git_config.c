/* A repository's config and .gitmodules, which an earlier sandbox may have written. */
#include "template/git_config.h"

#include "base/text.h"
#include "conformance/fuzz/fuzz.h"

static void fuzz(UNUSED const uint8_t *bytes, UNUSED size_t size, const char *text)
{
    /* With no room for another file, an include reads nothing of this machine's. */
    struct git_config config = {"/project/.git", "/home", .files.count = GIT_CONFIG_FILE_LIMIT};
    struct git_config copy = {0};
    string_map identity = {0};

    git_config_parse(&config, "/project/.git", text);

    /* Whatever a name holds, it stays one value of one key. */
    LIST_APPEND(identity, (struct pair){"user.name", text});
    git_config_parse(&copy, "/", git_config_format(identity));
    assert(copy.entries.count == 1 && text_equal(git_config_get(&copy, "user.name"), text));
}
