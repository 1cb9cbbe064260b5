AC_INIT([agentsbx], [0.1.0])
AC_CONFIG_SRCDIR([runtime/base/error.c])
: ${CFLAGS="-O2 -g"}
AC_PROG_CC
AC_CHECK_TOOL([AR], [ar], [ar])
AC_CHECK_TOOL([STRIP], [strip], [strip])
AC_ARG_VAR([CC_FOR_BUILD], [in a cross build, the compiler for this machine])
: ${CC_FOR_BUILD=cc}
AC_SUBST([cross_compiling])

AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: run contrib/setup build])])

dnl Linked into the binary.
linked="yajl libseccomp libcap"
dnl Loaded on demand, so only their headers are needed here.
loaded="libsystemd libpcre2-8 libmnl libnftnl libcares libxxhash libmicrohttpd gnutls zlib"

dnl Linked into the credential proxy alone.
openssl="libssl libcrypto"

for library in $linked $loaded $openssl; do
    AC_MSG_CHECKING([for $library])
    AS_IF([$PKG_CONFIG --exists $library], [AC_MSG_RESULT([yes])],
          [AC_MSG_ERROR([the headers of $library are missing: run contrib/setup build])])
done
AC_SUBST([LIBRARY_CFLAGS], [$($PKG_CONFIG --cflags $linked $loaded $openssl)])
AC_SUBST([LIBRARY_LIBS], [$($PKG_CONFIG --libs $linked)])
AC_SUBST([OPENSSL_LIBS], [$($PKG_CONFIG --libs $openssl)])

dnl Hardening that only some processors have.
for flag in -fcf-protection -mbranch-protection=standard; do
    saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS -Werror $flag"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [BRANCH_CFLAGS="$BRANCH_CFLAGS $flag"])
    CFLAGS=$saved_CFLAGS
done
AC_SUBST([BRANCH_CFLAGS])

AC_CONFIG_FILES([config.mk:contrib/config.mk.in])
AC_OUTPUT
