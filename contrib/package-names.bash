# shellcheck shell=bash
# What other systems call the packages that contrib/setup lists by Debian 12's names. A name that is
# not here is the same there, and an empty value means that the system has no such package.
# Ubuntu's and Fedora's names are untested.

# shellcheck disable=SC2034 # package_names reads each table by its name
declare -A DEBIAN_13=(
    [criu]="criu libcriu-dev"
    [docker.io]="docker.io docker-cli"
    [podman]="podman passt nftables"
    [libclang-rt-14-dev]="libclang-rt-dev"
    [libclang-rt-14-dev-wasm32]="libclang-rt-dev-wasm32"
    [qemu-system-x86]="qemu-system-x86 virtiofsd"
) UBUNTU=(
    [criu]=""
    [libprotobuf-c-dev]=""
    [libclang-rt-14-dev]="libclang-rt-dev"
    [libclang-rt-14-dev-wasm32]="libclang-rt-dev-wasm32"
    [qemu-system-x86]="qemu-system-x86 virtiofsd"
) FEDORA=(
    [apache2-utils]="httpd-tools"
    [bind9-dnsutils]="bind-utils"
    [busybox-static]="busybox"
    [clang-format]="clang-tools-extra"
    [clang-tidy]="clang-tools-extra"
    [criu]="criu criu-libs criu-devel"
    [default-jdk-headless]="java-latest-openjdk-devel"
    [dnsmasq-base]="dnsmasq"
    [docker-registry]="docker-distribution"
    [docker.io]="moby-engine docker-cli"
    [flake8]="python3-flake8"
    [golang-go]="golang"
    [iproute2]="iproute"
    [iptables]="iptables-nft"
    [iputils-ping]="iputils"
    [libc-ares-dev]="c-ares-devel"
    [libc6-dev]="glibc-devel glibc-static"
    [libcap-dev]="libcap-devel"
    [libclang-rt-14-dev]="compiler-rt"
    [libcmocka-dev]="libcmocka-devel"
    [libgnutls28-dev]="gnutls-devel"
    [libmicrohttpd-dev]="libmicrohttpd-devel"
    [libmnl-dev]="libmnl-devel"
    [libnftnl-dev]="libnftnl-devel"
    [libpcre2-dev]="pcre2-devel"
    [libprotobuf-c-dev]="protobuf-c-devel"
    [libseccomp-dev]="libseccomp-devel libseccomp-static"
    [libssl-dev]="openssl-devel"
    [libsystemd-dev]="systemd-devel"
    [libxxhash-dev]="xxhash-devel"
    [libyajl-dev]="yajl-devel"
    [mmdebstrap]=""
    [musl-tools]="musl-gcc"
    [mypy]="python3-mypy"
    [npm]="nodejs-npm"
    [openssh-client]="openssh-clients"
    [pkg-config]="pkgconf-pkg-config"
    [procps]="procps-ng"
    [python3-venv]=""
    [python3-websocket]="python3-websocket-client"
    [qemu-system-x86]="qemu-system-x86-core virtiofsd"
    [rpm]="rpm-build"
    [shellcheck]="ShellCheck"
    [tinyproxy-bin]="tinyproxy"
    [uidmap]="shadow-utils"
    [zlib1g-dev]="zlib-devel"
)

# Prints the name of this system's table, or DEBIAN_12. Debian's testing has no version.
system_name() (
    # shellcheck source=/dev/null
    source /etc/os-release
    case " $ID ${ID_LIKE:-} " in
    *' ubuntu '*) echo UBUNTU ;;
    *' fedora '*) echo FEDORA ;;
    *' debian '*) [[ $(</etc/debian_version) == 12* ]] && echo DEBIAN_12 || echo DEBIAN_13 ;;
    *) return 1 ;;
    esac
)

# package_names SYSTEM NAME...: one on each line.
package_names() {
    local -n table=$1
    local name renamed
    for name in "${@:2}"; do
        renamed=$name
        [[ $1 == DEBIAN_12 ]] || renamed=${table[$name]-$name}
        [[ -z $renamed ]] || echo "${renamed// /$'\n'}"
    done
}
