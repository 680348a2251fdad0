#!/bin/bash
# Builds the disk that each emulated machine starts from: Debian with containerd, the kubelet, kubeadm, and images
# of kube-proxy and of BusyBox.
#
# Usage: machine.sh FOLDER, with the Kubernetes binaries on PATH.
set -euo pipefail
out=$1 root=$1/root
here=$(dirname "$(realpath "$0")")
version=$(kubeadm version -o short)

# image NAME:TAG COMMAND: packs the folder $out/layer, and removes it.
image() {
    local work=$out/image
    mkdir -p "$work" "$root/images"
    tar -C "$out/layer" -cf "$work/layer.tar" .
    cat > "$work/config.json" <<END
{"architecture": "amd64", "os": "linux", "config": {"Cmd": $2, "Env": ["PATH=/usr/local/bin"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum "$work/layer.tar" | cut -c-64)"]}}
END
    echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"node.test/$1\"], \"Layers\": [\"layer.tar\"]}]" > "$work/manifest.json"
    tar -C "$work" -cf "$root/images/${1%:*}.tar" manifest.json config.json layer.tar
    rm -r "$work" "$out/layer"
}

add_program() {
    install -D -t "$out/layer/usr/local/bin" "$@"
}

add_busybox() {
    add_program "$root/usr/bin/busybox"
    for applet in sh sleep httpd wget hostname cat mkdir; do ln -s busybox "$out/layer/usr/local/bin/$applet"; done
}

mkdir -p "$out"
debootstrap --variant=minbase --include="$(paste -sd, "$here/packages.txt")" bookworm "$root"
cp "$root"/boot/vmlinuz-* "$out/kernel"
cp "$root"/boot/initrd.img-* "$out/initrd"
cp -r "$here/root/." "$root"
for program in kubelet kubeadm; do install "$(command -v $program)" "$root/usr/bin"; done
ssh-keygen -q -t ed25519 -N '' -C '' -f "$out/key"
install -D -m 600 "$out/key.pub" "$root/root/.ssh/authorized_keys"
# Each machine gets its name from the kernel's command line, and an identity of its own at boot.
rm -f "$root/etc/hostname" "$root/var/lib/dbus/machine-id"
truncate -s 0 "$root/etc/machine-id" "$root/etc/resolv.conf"
chroot "$root" systemctl enable kubelet systemd-networkd systemd-network-generator

add_program "$(command -v kube-proxy)" "$root/usr/sbin/nft"
for library in $(chroot "$root" ldd /usr/sbin/nft | grep -o '/[^ ]*'); do
    mkdir -p "$out/layer${library%/*}"
    chroot "$root" cat "$library" > "$out/layer$library"
    chmod +x "$out/layer$library"
done
image "kube-proxy:$version" '["false"]'
add_busybox
image busybox:1 '["sleep", "inf"]'

mke2fs -q -t ext4 -d "$root" "$out/disk.partial" 10G
rm -r "$root"
mv "$out/disk.partial" "$out/disk"
