// Copies each ConfigMap into every member cluster that is ready and has none of that name.
package main

import "trimtab.dev/trimtab"

var configMaps = trimtab.Kind{APIVersion: "v1", Kind: "ConfigMap"}

type configMap struct {
	trimtab.Object
	Data trimtab.Map `json:"data"`
}

type copier struct{}

func init() { trimtab.Export(&copier{}) }

func main() {}

func (*copier) Describe() (*trimtab.Manifest, error) {
	return trimtab.NewManifest("copier", "1.0.0").
		Controller(trimtab.Controller{Name: "copier", Target: configMaps}).
		Reads(configMaps, "data").
		ReadsWhole(trimtab.Clusters).
		Applies(configMaps.InCluster("*")), nil
}

func (*copier) Reconcile(snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	original, err := trimtab.Target[configMap](snapshot)
	if err != nil || original == nil {
		return err
	}
	clusters, err := trimtab.Select[trimtab.Cluster](snapshot, trimtab.Clusters, trimtab.Query{})
	for _, cluster := range clusters {
		place := configMaps.InCluster(cluster.Metadata.Name).Ref(original.Metadata.Namespace, original.Metadata.Name)
		if found, err := trimtab.Get[configMap](snapshot, place); cluster.Ready && err == nil && found == nil {
			plan.Apply(place, trimtab.Map{"data": original.Data})
		}
	}
	return err
}
