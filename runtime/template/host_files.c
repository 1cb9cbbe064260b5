/* What is shown is listed, since no list could name all that is secret. Nothing belongs here in
 * which people keep a password, a token or a proxy's URL: not pip.conf, npmrc, gitconfig, wgetrc,
 * Maven's settings.xml, Renviron.site, apt, or a shell's start-up files. */
#include "template/host_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

/* Each name in /etc starts with a plain letter. After a slash, braces work too. */
static const char copied[] =
    /* The system. */
    "os-release lsb-release debian_version redhat-release fedora-release system-release "
    "localtime timezone locale.alias locale.conf ld.so.cache ld-musl-* protocols services "
    "networks gai.conf shells magic mime.types inputrc papersize dpkg/origins "
    /* Certificates. */
    "ssl/{openssl.cnf,cert.pem} pki/tls/{cert.pem,openssl.cnf} gnutls/config "
    /* Manuals and documents. */
    "manpath.config man_db.conf man.conf groff xml ImageMagick-* "
    /* Languages and their tools. */
    "python3* matplotlibrc perl/{sitecustomize.pl,XML} maven/{m2.conf,logging} m2.conf fpc*.cfg "
    "R/{Renviron,Rprofile,Makeconf,ldpaths,javaconf,repositories} "
    "php/*/{cli,mods-available} php.ini php.d mono/{config,?.?} groovy scala* "
    "ghc* ocamlfind.conf* octaverc octave*.conf ldc2.conf gprofng.rc mke2fs.conf "
    "gdb/gdbinit vim/vimrc* vimrc nanorc emacs/site-start.d postgresql-common/user_clusters";

static const char mounted[] = "alternatives fonts terminfo/? ca-certificates/extracted "
                              "crypto-policies texmf gnucobol ghostscript libreoffice";

static const char searched[] = "java java-* ssl/certs pki/{ca-trust,java,tls/certs}";

static const char mounted_in_var[] = "dpkg gems ghc texmf ghostscript aspell";

static void add_matches(const char *pattern, enum host_file_way way, host_file_list *files)
{
    glob_t found;

    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        LIST_APPEND(*files, (struct host_file){arena_strdup(found.gl_pathv[i]), way});
    globfree(&found);
}

/* One listing of /etc serves all the patterns: most of them match nothing on any one host. */
static void add_from_etc(string_list names, const char *list, enum host_file_way way,
                         host_file_list *files)
{
    string_list patterns = text_split(list, " ");

    FOR_EACH(pattern, patterns) {
        char *below = arena_strdup(*pattern);
        const char *top = strsep(&below, "/");
        size_t plain = strcspn(top, "*");

        FOR_EACH(name, names) {
            if (**name != *top || strncmp(*name, top, plain) != 0 || fnmatch(top, *name, 0) != 0)
                continue;
            if (below)
                add_matches(arena_printf("/etc/%s/%s", *name, below), way, files);
            else
                LIST_APPEND(*files, (struct host_file){arena_printf("/etc/%s", *name), way});
        }
    }
}

host_file_list host_files(void)
{
    string_list names = {0}, in_var = text_split(mounted_in_var, " ");
    host_file_list files = {0};

    dir_list(AT_FDCWD, "/etc", &names);
    add_from_etc(names, copied, HOST_FILE_COPIED, &files);
    add_from_etc(names, mounted, HOST_FILE_MOUNTED, &files);
    add_from_etc(names, searched, HOST_FILE_SEARCHED, &files);
    FOR_EACH(name, in_var)
        LIST_APPEND(files,
                    (struct host_file){arena_printf("/var/lib/%s", *name), HOST_FILE_MOUNTED});
    return files;
}
