// A plugin with each type of webhook, and no controller.
package main

import "trimtab.dev/trimtab"

type guard struct{}

func init() { trimtab.Export(&guard{}) }

func main() {}

func (*guard) Describe() (*trimtab.Manifest, error) {
	widgets := trimtab.Kind{APIVersion: "example.com/v1", Kind: "Widget"}
	return trimtab.NewManifest("guard", "1.0.0").
		Webhook(trimtab.Webhook{Name: "check", Type: "validating", Kind: widgets, Operations: []string{"DELETE"}}).
		Webhook(trimtab.Webhook{Name: "stamp", Type: "mutating", Kind: widgets}).
		Webhook(trimtab.Webhook{Name: "convert", Type: "conversion", Kind: widgets}), nil
}

func (*guard) Reconcile(*trimtab.Snapshot, *trimtab.Plan) error { return nil }

func (*guard) Admit(webhook string, request *trimtab.Admission) error {
	if webhook == "stamp" {
		request.Object["by"] = request.UserInfo["username"]
		request.Warn("stamped")
	} else if request.OldObject["spec"] != nil {
		request.Deny("it has a spec")
	}
	return nil
}

func (*guard) Convert(object trimtab.Map, _ string) error {
	object["data"] = object["spec"]
	delete(object, "spec")
	return nil
}
