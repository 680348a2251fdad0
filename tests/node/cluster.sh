#!/bin/bash
# Has kubeadm make a cluster of two emulated machines, with Trimtab as its controller manager, and runs the checks.
# etcd, the API server and the scheduler run outside them, since emulation is too slow for those. All share one link
# that leads nowhere else.
#
# Usage: cluster.sh MACHINE DIST WORK, as the first process of new network and PID namespaces.
set -euo pipefail
machine=$1 dist=$2 work=$3
here=$(dirname "$(realpath "$0")")
declare -A address=([control-plane]=10.200.0.2 [worker]=10.200.0.3)
export KUBECONFIG=$work/kubernetes/super-admin.conf KUBECACHEDIR=$work/cache
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

# on MACHINE COMMAND...
on() {
    ssh -F /dev/null -i "$machine/key" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error \
        -o ConnectTimeout=10 "root@${address[$1]}" "${@:2}"
}

# await COMMAND...: repeats it until it succeeds.
await() {
    local deadline=$((SECONDS + patience))
    until "$@" > "$work/await.log" 2>&1; do
        ((SECONDS < deadline)) || { cat "$work/await.log"; echo "gave up on: $*"; return 1; }
        sleep 1
    done
}

passed() {
    echo "ok (${SECONDS} s): $*"
}

keep_logs() {
    for name in "${!address[@]}"; do
        on "$name" 'journalctl -u kubelet -u containerd; tail -n 2000 /var/log/pods/*/*/*.log' > "$work/$name.log" 2>&1 || true
    done
    echo "The logs are in $work"
}

# boot MACHINE
boot() {
    ip tuntap add "$1" mode tap
    ip link set "$1" master machines up
    qemu-system-x86_64 "${processor[@]}" -m 4G -nodefaults -display none -serial "file:$work/$1.console" \
        -kernel "$machine/kernel" -initrd "$machine/initrd" -drive "file=$machine/disk,format=raw,if=virtio,snapshot=on" \
        -append "root=/dev/vda rw console=ttyS0 mitigations=off net.ifnames=0 systemd.hostname=$1 \
                 ip=${address[$1]}::10.200.0.1:255.255.255.0::eth0:none" \
        -netdev "tap,id=link,ifname=$1,script=no,downscript=no" -device virtio-rng-pci \
        -device "virtio-net-pci,netdev=link,romfile=,mac=52:54:00:00:00:0${address[$1]##*.}" &
}

# import_images MACHINE ARCHIVE
import_images() {
    await on "$1" ctr version
    on "$1" 'for image in /images/* -; do ctr -n k8s.io images import $image; done' < "$2" > /dev/null
}

# A network plugin would do this: give the machine's Pods the range that its Node was given, and route to it.
# connect_pods MACHINE OTHER
connect_pods() {
    await kubectl wait "node/$1" --timeout=1s '--for=jsonpath={.spec.podCIDR}'
    local range
    range=$(kubectl get "node/$1" -o 'jsonpath={.spec.podCIDR}')
    on "$1" 'mkdir -p /etc/cni/net.d; cat > /etc/cni/net.d/pods.conflist' <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "$range"}}]}
END
    on "$2" ip route add "$range" via "${address[$1]}"
    ip route add "$range" via "${address[$1]}"
}

# run_outside PROGRAM: starts it with the flags that kubeadm has written for it.
run_outside() {
    local flags
    mapfile -t flags < <(sed -n "s|/etc/kubernetes|$work/kubernetes|; s/^    - --/--/p" "$work/kubernetes/manifests/$1.yaml")
    on control-plane rm "/etc/kubernetes/manifests/$1.yaml"
    "$1" "${flags[@]}" "${@:2}" > "$work/$1.log" 2>&1 &
}

# Some virtual machines have the device, and cannot use it.
if [[ -w /dev/kvm ]] && grep -qw 'vmx\|svm' /proc/cpuinfo; then
    processor=(-accel kvm -cpu host) patience=300
else
    processor=(-accel tcg -cpu max) patience=900
fi
ip link set lo up
ip link add machines up type bridge
ip address add 10.200.0.1/24 dev machines
boot control-plane
boot worker
trap keep_logs EXIT

import_images control-plane "$dist"/trimtab-controller-manager-*.oci.tar &
importing=$!
import_images worker "$dist"/trimtab-[0-9]*.oci.tar
wait $importing
passed "the machines are up, with ${processor[1]}"

tar -xzf "$dist"/trimtab-*.tar.gz -C "$work" --strip-components=1
version=$("$work/trimtab" --version | cut -d' ' -f2)
tar -C "$here" -c kubeadm | on control-plane "tar -x -C /root && sed -i s/VERSION/$version/ kubeadm/patches/*"
for phase in certs kubeconfig control-plane; do
    on control-plane kubeadm init phase $phase all --config kubeadm/config.yaml >> "$work/kubeadm-init.log" 2>&1
done
on control-plane tar -C /etc -c kubernetes | tar -x -C "$work"
etcd "--data-dir=$work/etcd" > "$work/etcd.log" 2>&1 &
run_outside kube-apiserver
run_outside kube-scheduler
await kubectl get --raw /readyz
on control-plane kubeadm init --config kubeadm/config.yaml --skip-phases=preflight,certs,kubeconfig,control-plane,wait-control-plane \
    >> "$work/kubeadm-init.log" 2>&1
connect_pods control-plane worker
passed "kubeadm init"

on worker "$(kubeadm token create --print-join-command --kubeconfig "$KUBECONFIG") --ignore-preflight-errors=all" > "$work/kubeadm-join.log" 2>&1
connect_pods worker control-plane
await kubectl wait nodes --all --for=condition=Ready --timeout=1s
kubectl get csr -o 'jsonpath={range .items[?(@.status.certificate)]}{.spec.username}{"\n"}{end}' | grep '^system:bootstrap:' > /dev/null
passed "a node has joined by bootstrap token, has its certificate and its Pod range, and is Ready"

# shellcheck source=tests/node/checks.sh
source "$here/checks.sh"
