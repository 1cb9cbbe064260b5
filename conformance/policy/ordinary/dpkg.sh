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
cp /usr/bin/id package/usr/local/bin/owned-id
chmod -R 755 package
chgrp shadow package/usr/local/bin/owned-id
chmod 6755 package/usr/local/bin/owned-id
dpkg-deb --build package greeter.deb >/dev/null
dpkg -i greeter.deb >/dev/null
su --shell /bin/sh --command /usr/local/bin/greet greeter
stat -c '%a %U:%G' /usr/local/bin/owned-id
