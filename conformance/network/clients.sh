#!/bin/sh
# The real clients, unmodified and with no proxy variable. Runs inside a sandbox.
set -eu
certificate=/world/certificate.pem
HOME=$(mktemp -d)
cd "$HOME"

curl -sS http://web.test/hello
curl -sS --cacert $certificate https://web.test/hello
curl -sS --resolve "web.test:80:$(/world/musl-resolve web.test)" http://web.test/hello

# Since version 24.2, pip fails without the system's certificates, even with --cert.
mkdir -p /etc/ssl/certs
cat $certificate >/etc/ssl/certs/ca-certificates.crt
python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --no-cache-dir --cert $certificate --index-url https://pkgs.test/simple --target site greeter
PYTHONPATH=site python3 -c 'import greeter'

git -c http.sslCAInfo=$certificate clone --quiet https://git.test/repository.git by-https
cat by-https/file
cp /world/ssh-key key
git -c core.sshCommand="ssh -F none -i key -o UserKnownHostsFile=/world/known-hosts" \
    clone --quiet "$(cat /world/ssh-remote)" by-ssh
cat by-ssh/file

NODE_EXTRA_CA_CERTS=$certificate node --no-warnings -e \
    'fetch("https://web.test/hello").then(r => r.text()).then(t => process.stdout.write(t))'
