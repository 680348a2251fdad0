package main

import "trimtab.dev/trimtab"

var (
	websites    = trimtab.Kind{APIVersion: "example.com/v1", Kind: "Website"}
	deployments = trimtab.Kind{APIVersion: "apps/v1", Kind: "Deployment"}
	services    = trimtab.Kind{APIVersion: "v1", Kind: "Service"}
	configMaps  = trimtab.Kind{APIVersion: "v1", Kind: "ConfigMap"}
	secrets     = trimtab.Kind{APIVersion: "v1", Kind: "Secret"}
)

type Website struct {
	trimtab.Object
	// The API server fills in the defaults of the CRD.
	Spec struct {
		Image    string `json:"image"`
		Content  string `json:"content"`
		Replicas int32  `json:"replicas"`
		Expose   bool   `json:"expose"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Conditions         trimtab.Conditions `json:"conditions"`
	} `json:"status"`
}

// beside names an object in the site's namespace.
func (site *Website) beside(kind trimtab.Kind, name string) trimtab.Ref {
	return kind.Ref(site.Metadata.Namespace, name)
}

type Deployment struct {
	trimtab.Object
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		Replicas           int32 `json:"replicas"`
		UpdatedReplicas    int32 `json:"updatedReplicas"`
		AvailableReplicas  int32 `json:"availableReplicas"`
	} `json:"status"`
}

type ConfigMap struct {
	trimtab.Object
	Data       map[string]string `json:"data"`
	BinaryData map[string]string `json:"binaryData"`
}
