// An example that calls a provider. Each LoadBalancer Service of its class gets an HTTP balancer in Caddy, which sends
// requests to the Service's node ports.
package main

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"trimtab.dev/trimtab"
)

const (
	// Every load balancer controller uses this one.
	cleanup = "service.kubernetes.io/load-balancer-cleanup"
	// A Service loses its class along with its type, so this one says whose it was.
	ours = "example.com/caddy"
)

// Balancers is the operator's configuration.
type Balancers struct {
	// The loadBalancerClass that it serves.
	Class string `json:"class"`
	// Where Caddy's API is.
	AdminURL string `json:"adminUrl"`
	// The address that a balancer listens on, unless its Service has a loadBalancerIP.
	Address string `json:"address"`
}

func init() {
	trimtab.Export(&Balancers{Class: "example.com/caddy", AdminURL: "http://127.0.0.1:2019", Address: "127.0.0.1"})
}

func main() {}

func (b *Balancers) Describe() (*trimtab.Manifest, error) {
	// Nothing tells of a change in Caddy, so each Service is looked at once in a while.
	controller := trimtab.Controller{Name: "balancer", Target: services, Every: 5 * time.Minute}
	controller.RetryInitial, controller.EventSource = 250*time.Millisecond, "service-controller"
	return trimtab.NewManifest("load-balancer", "1.0.0").
		Controller(controller).
		Reads(services, "spec.type", "spec.loadBalancerClass", "spec.loadBalancerIP", "spec.ports").
		WritesStatus(services).
		Finalizes(services).
		Reads(nodes, "spec.taints.key", "status.addresses").
		Calls(b.AdminURL+serversPath, "GET", "PUT", "PATCH", "DELETE").
		Gauge("backends", "Nodes behind a balancer.", "namespace", "service"), nil
}

func (b *Balancers) Reconcile(snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	service, err := trimtab.Target[Service](snapshot)
	if err != nil || service == nil {
		return err
	}
	provider := caddy{snapshot, plan, b.AdminURL + serversPath + service.Metadata.UID}
	switch {
	case service.Spec.Type == "LoadBalancer" && service.Spec.LoadBalancerClass == b.Class && !service.IsDeleting():
		err = b.ensure(service, provider)
	case service.HasFinalizer(ours):
		err = remove(service, provider)
	}
	if err != nil {
		plan.Warning("SyncLoadBalancerFailed", "Error syncing load balancer: "+err.Error())
		plan.Retry(err.Error())
	}
	return nil
}

func (b *Balancers) ensure(service *Service, provider caddy) error {
	plan, address := provider.plan, cmp.Or(service.Spec.LoadBalancerIP, b.Address)
	// Caddy would take other text for a socket file or a placeholder.
	if _, err := netip.ParseAddr(address); err != nil || strings.Contains(address, "%") {
		return fmt.Errorf("%q is no IP address", address)
	}
	backends, err := backendAddresses(provider.snapshot)
	if err != nil {
		return err
	}
	// A call waits for these, so no balancer exists without its finalizers.
	plan.AddFinalizer(service.Object, ours)
	plan.AddFinalizer(service.Object, cleanup)
	changed, err := provider.ensure(server(address, service.Spec.Ports, backends))
	if err != nil {
		return err
	}
	if changed {
		plan.Event("EnsuredLoadBalancer", "Ensured load balancer")
	}
	var status Status
	status.LoadBalancer.Ingress = []Ingress{{IP: address, IPMode: "Proxy"}}
	plan.SetStatus(service.Object, service.Status, status)
	labels := map[string]string{"namespace": service.Metadata.Namespace, "service": service.Metadata.Name}
	plan.Metric("backends", float64(len(backends)), labels)
	return nil
}

func remove(service *Service, provider caddy) error {
	if err := provider.remove(); err != nil {
		return err
	}
	plan := provider.plan
	plan.SetStatus(service.Object, service.Status, Status{})
	plan.RemoveFinalizer(service.Object, cleanup)
	released := plan.RemoveFinalizer(service.Object, ours)
	plan.Event("DeletedLoadBalancer", "Deleted load balancer").After(released)
	return nil
}
