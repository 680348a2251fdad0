package main

import (
	"slices"

	"trimtab.dev/trimtab"
)

var (
	services = trimtab.Kind{APIVersion: "v1", Kind: "Service"}
	nodes    = trimtab.Kind{APIVersion: "v1", Kind: "Node"}
)

type Service struct {
	trimtab.Object
	Spec struct {
		Type, LoadBalancerClass, LoadBalancerIP string
		Ports                                   []Port
	}
	Status Status
}

type Port struct {
	Protocol       string
	Port, NodePort int
}

type Status struct {
	LoadBalancer struct {
		Ingress []Ingress `json:"ingress,omitempty"`
	} `json:"loadBalancer"`
}

type Ingress struct {
	IP     string `json:"ip"`
	IPMode string `json:"ipMode"`
}

type Node struct {
	trimtab.Object
	Spec   struct{ Taints []Taint }
	Status struct{ Addresses []Address }
}

type Taint struct{ Key string }

type Address struct{ Type, Address string }

// backendAddresses leaves readiness to the balancer, which passes over a Node that does not answer.
func backendAddresses(snapshot *trimtab.Snapshot) (addresses []string, err error) {
	included := []trimtab.Requirement{trimtab.Absent("node.kubernetes.io/exclude-from-external-load-balancers")}
	all, err := trimtab.Select[Node](snapshot, nodes, trimtab.Query{Labels: included})
	for _, node := range all {
		isLeaving := node.IsDeleting() || slices.Contains(node.Spec.Taints, Taint{"ToBeDeletedByClusterAutoscaler"})
		internal := slices.IndexFunc(node.Status.Addresses, func(it Address) bool { return it.Type == "InternalIP" })
		if !isLeaving && internal >= 0 {
			addresses = append(addresses, node.Status.Addresses[internal].Address)
		}
	}
	return addresses, err
}
