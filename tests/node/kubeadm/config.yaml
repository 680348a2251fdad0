apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
# All images are on the disk.
nodeRegistration: {imagePullPolicy: Never}
patches: {directory: /root/kubeadm/patches}
localAPIEndpoint: {advertiseAddress: 10.200.0.1}
timeouts: {kubernetesAPICall: 10m}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
imageRepository: node.test
etcd: {external: {endpoints: ["http://127.0.0.1:2379"]}}
# Its keys are quick to make.
encryptionAlgorithm: ECDSA-P256
dns: {disabled: true}
networking: {podSubnet: 10.244.0.0/16}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
runtimeRequestTimeout: 10m
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
