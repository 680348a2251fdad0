# shellcheck shell=bash disable=SC2154
# What must work in the cluster. cluster.sh runs this, and any command that fails ends the run.

k() {
    kubectl --namespace shop "$@"
}

# is EXPECTED COMMAND...: whether the command succeeds and prints just that.
is() {
    local printed
    printed=$("${@:2}") || return
    [[ $printed == "$1" ]] || { echo "expected '$1', not '$printed'"; return 1; }
}

# field OBJECT PATH [FLAGS...]
field() {
    k get "$1" -o "jsonpath={$2}" "${@:3}"
}

await is 2 field daemonset/kube-proxy .status.numberReady --namespace kube-system
passed "kube-proxy's DaemonSet runs"

on control-plane mkdir /data
kubectl create namespace shop > /dev/null
k apply -f "$here/workloads.yaml" > /dev/null
k rollout status deployment/web "--timeout=${patience}s" > /dev/null
socket=/dev/tcp/$(field service/web .spec.clusterIP)/80
request="timeout 10 bash -c 'exec <> $socket; printf \"GET / HTTP/1.0\r\n\r\n\" >&0; grep -x \"[a-z]\+\"'"
await is one on control-plane "$request"
on control-plane "until [ -e stop ]; do $request || echo failed; sleep 0.05; done" > "$work/answers" &
asking=$!
k set env deployment/web EDITION=two > /dev/null
k rollout status deployment/web "--timeout=${patience}s" > /dev/null
await is "two two two" field pods '.items[*].spec.containers[0].env[0].value' --selector app=web
on control-plane touch stop
wait $asking
is "one two" eval "sort -u '$work/answers' | xargs"
passed "a Deployment answers through its Service, and rolls with none of $(wc -l < "$work/answers") requests failing"

await k exec db-0 -- sh -c 'echo kept > /data/file'
first=$(field pod/db-0 .metadata.uid)
k delete pod db-0 > /dev/null
await is kept k exec db-0 -- cat /data/file
[[ $(field pod/db-0 .metadata.uid) != "$first" ]]
passed "a StatefulSet keeps its data on a local volume"

await k wait cronjob/tick --timeout=1s '--for=jsonpath={.status.lastSuccessfulTime}'
k patch cronjob/tick --patch '{"spec": {"suspend": true}}' > /dev/null
passed "a CronJob fires"

# The Deployment's Pods are all on the worker, and can go nowhere else until the control plane takes them.
drain=(kubectl drain worker --ignore-daemonsets --delete-emptydir-data)
if "${drain[@]}" --timeout=30s > "$work/drain.log" 2>&1; then echo "the drain ignored the budget"; exit 1; fi
grep "disruption budget" "$work/drain.log" > /dev/null
is 2 field deployment/web .status.readyReplicas
kubectl taint node control-plane node-role.kubernetes.io/control-plane- > /dev/null
"${drain[@]}" "--timeout=${patience}s" >> "$work/drain.log" 2>&1
kubectl uncordon worker > /dev/null
passed "a drain respects a disruption budget"

await "$work/trimtab" check --settle=8s
passed "trimtab check finds nothing: $(tail -n 1 "$work/await.log")"

kubectl delete namespace shop "--timeout=${patience}s" > /dev/null
is "" k get "$(kubectl api-resources --namespaced --verbs=list -o name | paste -sd,)" -o name 2> /dev/null
await is Released field persistentvolume/data .status.phase
passed "a deleted Namespace goes, with all that was in it"

manager=(pod/kube-controller-manager-control-plane --namespace kube-system)
is "docker.io/library/trimtab-controller-manager:$version 0" \
    kubectl get "${manager[@]}" -o 'jsonpath={.status.containerStatuses[0].image} {.status.containerStatuses[0].restartCount}'
peak=$(on control-plane 'grep -lsx kube-controller /proc/*/comm | sed s/comm/status/ | xargs grep VmHWM' | xargs)
passed "the controller manager is Trimtab, and has not restarted ($peak)"

# The chart's host takes the Plugin objects over, since two hosts must not both run them.
on control-plane "sed -i '/^    - kube-controller-manager/a\    - --plugin-objects=false' /etc/kubernetes/manifests/kube-controller-manager.yaml"
await eval "kubectl get ${manager[*]} -o yaml | grep plugin-objects=false"
helm install trimtab "$dist"/trimtab-*.tgz --namespace trimtab-system --create-namespace --wait "--timeout=${patience}s" \
    --set replicas=1 --set 'pluginObjects.configMapNamespaces={default}' > /dev/null
kubectl create configmap oversized "--from-file=$work/oversized.wasm" > /dev/null
kubectl create -f - > /dev/null <<END
apiVersion: trimtab.dev/v1alpha1
kind: Plugin
metadata: {name: oversized}
spec:
  source: {configMap: {namespace: default, name: oversized, key: oversized.wasm}}
  grant: {rules: []}
END
await eval "field plugin/oversized .status.lastError | grep \"container's memory limit\""
cat "$work/await.log"
await is "0 true" kubectl get pod/trimtab-0 --namespace trimtab-system \
    -o 'jsonpath={.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}'
passed "under the chart's memory limit, a component that is too large fails to load, and the host does not restart"
