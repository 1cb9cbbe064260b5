#!/usr/bin/env bats
# Real clients, unmodified and with no flag for certificates, under `try --secret`.
# bats file_tags=own,root
# shellcheck disable=SC2016 # the sandbox's shell expands its scripts

load ../credentials

# try_script SCRIPT: in the folder `project`. sibling.test is allowed, and has no credential.
try_script() {
    enter_world
    cat "$API/root.pem" >>/etc/ssl/certs/ca-certificates.crt
    mkdir -p project
    API_KEY=$VALUE run -0 --separate-stderr sbx --set allow=sibling.test try --workspace project \
        --secret API_KEY@api.test -- sh -ec "$1"
}

@test "requests, httpx and Node's fetch" {
    try_script 'for host in api sibling; do python3 -c "
import httpx, os, requests
url, key = \"https://$host.test/auth\", os.environ[\"API_KEY\"]
print(requests.get(url, auth=(\"user\", key)).status_code, httpx.get(url, headers={\"x-api-key\": key}).status_code)"
        done
        node -e "fetch(\"https://api.test/auth\", {headers: {authorization: \"Bearer \" + process.env.API_KEY}})
            .then(answer => console.log(answer.status))"'
    assert_lines '200 200' '401 401' 200
}

@test "git clones and pushes over HTTPS with Basic" {
    git init --quiet --bare --initial-branch main "$API/project.git"
    try_script 'url=https://user:$API_KEY@api.test/git/project.git
        git init --quiet --initial-branch main first; cd first
        head -c 3000000 /dev/urandom >large; git add large
        git -c user.name=tests -c user.email=tests@example.org commit --quiet --message large
        git push --quiet $url main; git clone --quiet $url ../second; cmp large ../second/large'
    assert_equal "$(git -C "$API/project.git" log --format=%s)" large
    assert_value_nowhere project
}

@test "pip and npm install from a private index" {
    mkdir -p "$API/files" package
    publish_package
    mv www/simple "$API/files"
    echo '{"name": "greeter", "version": "1.0.0"}' >package/package.json
    echo 'console.log("required")' >package/index.js
    tar -czf "$API/files/greeter.tgz" package
    jq '{name, "dist-tags": {latest: .version}, versions: {(.version):
        (. + {dist: {tarball: "https://api.test/files/greeter.tgz"}})}}' package/package.json >"$API/files/greeter"
    try_script 'python3 -m pip install --quiet --disable-pip-version-check --target site \
            --index-url https://user:$API_KEY@api.test/files/simple greeter
        PYTHONPATH=site python3 -c "import greeter"
        echo "//api.test/files/:_authToken=\${API_KEY}" >.npmrc; echo {} >package.json
        npm install --fetch-retries 0 --loglevel error --no-audit --no-update-notifier --registry https://api.test/files/ \
            greeter >&2
        node -e "require(\"greeter\")"'
    assert_lines installed required
}

@test "Go and Java, which both offer HTTP/2" {
    mkdir project
    cp "$BUILD_DIR"/conformance/credentials/{get,Get.class} project
    try_script 'urls="https://api.test/auth https://sibling.test/auth"; ./get $urls; java -cp . Get $urls'
    assert_lines 200 401 200 401
}
