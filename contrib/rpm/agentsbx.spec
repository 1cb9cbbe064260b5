# For `make rpm`, which has built, stripped and installed the files already.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: agentsbx
Version: %{package_version}
Release: 1
Summary: OCI container runtime for code that AI agents write
License: Apache-2.0
Requires: %{libraries}
Recommends: e2fsprogs git-core skopeo umoci
Suggests: criu criu-libs

%description
agentsbx has runc's command line, plus a policy: no network, bounded output,
time and resources, and a record of why each run stopped. It works under
Docker, Podman and Kubernetes, with no daemon and no change to the image.

%install
mkdir -p "%{buildroot}"
cp -a "%{tree}/." "%{buildroot}"

%files
/usr/bin/agentsbx
/usr/libexec/agentsbx
/usr/share/agentsbx
/usr/share/bash-completion/completions/agentsbx
/usr/share/zsh/site-functions/_agentsbx
%doc /usr/share/doc/agentsbx
%doc /usr/share/man/man*/*
%license /usr/share/licenses/agentsbx
