// Keeps a ConfigMap with a message for each Greeting.
package main

import "trimtab.dev/trimtab"

var (
	greetings  = trimtab.Kind{APIVersion: "example.com/v1", Kind: "Greeting"}
	configMaps = trimtab.Kind{APIVersion: "v1", Kind: "ConfigMap"}
)

type Greeting struct {
	trimtab.Object
	Spec struct {
		Who string `json:"who" doc:"Whom to greet."`
	} `json:"spec"`
}

// Greeter is the plugin. Exported fields of this struct would be its configuration.
type Greeter struct{}

func init() { trimtab.Export(&Greeter{}) }

// The host calls the plugin, and never this.
func main() {}

func (*Greeter) Describe() (*trimtab.Manifest, error) {
	// The plugin sees only the fields of the struct, or those that are listed, and only a change to those wakes it.
	return trimtab.NewManifest("__name__", "0.1.0").
		Controller(trimtab.Controller{Name: "greeting", Target: greetings}).
		Defines(trimtab.CustomResource{Kind: greetings, Type: Greeting{}}).
		Reads(configMaps, "data").
		Applies(configMaps), nil
}

func (*Greeter) Reconcile(snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	greeting, err := trimtab.Target[Greeting](snapshot)
	// The cluster's garbage collector removes the ConfigMap with its owner.
	if err != nil || greeting == nil || greeting.IsDeleting() {
		return err
	}
	// Plan this every time: the host sends it only if something differs.
	data := trimtab.Map{"message": "Hello, " + greeting.Spec.Who + "!"}
	plan.ApplyChild(greeting.Object, configMaps, greeting.Metadata.Name, trimtab.Map{"data": data})
	return nil
}
