# shellcheck shell=bash
# What the makers of the guests' images share. They work in the current folder, on the tree `root`.

# shellcheck source=conformance/trees/trees.bash
source "${BASH_SOURCE[0]%/*}/../trees/trees.bash"

module_folders=(arch block crypto fs lib net drivers/{block,char,net/{veth,tun,dummy}.ko,virtio})
boot_modules=(virtio_pci virtio_blk virtio_console crc32c_generic ext4)

# fetch_kernel ARCH PACKAGE. Unpacked, not installed: that would build an initramfs for real hardware.
fetch_kernel() {
    "$PROJECT/conformance/lib/retry" "$PROJECT/contrib/debian/unpack" --arch "$1" bookworm kernel "$2"
}

install_modules() {
    local path from=kernel/lib/modules/$1 to=root/usr/lib/modules/$1
    mkdir -p "$to"
    mv "$from"/modules.* "$to"
    for path in "${module_folders[@]/#/kernel/}"; do
        [[ ! -e $from/$path ]] || { mkdir -p "$to/${path%/*}" && mv "$from/$path" "$to/$path"; }
    done
    depmod --basedir "$PWD/root" "$1"
}

make_initrd() {
    local module
    mkdir -p initrd/{dev,root}
    cp root/bin/busybox initrd/
    {
        echo '#!/busybox sh'
        modprobe --dirname "$PWD/root" -S "$1" -a --show-depends "${boot_modules[@]}" |
            awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
            cp "$module" initrd/
            echo "/busybox insmod /${module##*/}"
        done
        echo '/busybox mount -t devtmpfs dev /dev'
        echo '/busybox mount -t ext4 -o noatime /dev/vda /root'
        echo 'exec /busybox switch_root /root /sbin/init'
    } >initrd/init
    chmod +x initrd/init
    (cd initrd && find . | busybox cpio -o -H newc)
}

# Makes the folder `made`, with the kernel, the initrd and the disk.
pack_image() {
    local release
    release=$(ls kernel/lib/modules)
    install_modules "$release"
    mkdir made
    mv kernel/boot/vmlinuz-* made/kernel
    make_initrd "$release" >made/initrd
    mke2fs -q -t ext4 -O ^has_journal -d root made/disk 4G
}
