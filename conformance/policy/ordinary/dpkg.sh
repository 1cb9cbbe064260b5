#!/bin/sh
set -eu

mkdir -p package/DEBIAN package/usr/local/bin
cat >package/DEBIAN/control <<'END'
Package: greeter
Version: 1
Architecture: all
Maintainer: Test <test@example.org>
Description: a package that adds a user
END
printf '#!/bin/sh\nuseradd --system greeter\n' >package/DEBIAN/postinst
printf '#!/bin/sh\nprintf "installed for "; id -un\n' >package/usr/local/bin/greet
chmod -R 755 package
dpkg-deb --build package greeter.deb >/dev/null
dpkg -i greeter.deb >/dev/null
su --shell /bin/sh --command /usr/local/bin/greet greeter
