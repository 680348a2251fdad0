// An example operator. Each Website gets a Deployment that serves a ConfigMap's files, a token that is generated
// once and, if it is exposed, a Service and an entry in its namespace's directory.
package main

import (
	"fmt"

	"trimtab.dev/trimtab"
)

const (
	// The ConfigMap that lists a namespace's exposed sites. They share it, so no garbage collector removes an entry.
	directory = "websites"
	// Holds a Website until its entry is gone.
	finalizer = "example.com/directory"
)

type Operator struct{}

func init() { trimtab.Export(&Operator{}) }

func main() {}

func (*Operator) Describe() (*trimtab.Manifest, error) {
	return trimtab.NewManifest("website", "1.0.0").
		Controller(trimtab.Controller{Name: "website", Target: websites}).
		Reads(websites, "spec").
		WritesStatus(websites).
		Finalizes(websites).
		// An edit is repaired only if it is seen, so the applied specs are declared though no struct has them.
		Reads(deployments, "metadata.generation", `metadata.annotations["example.com/revision"]`, "spec").
		Reads(deployments, "status.observedGeneration", "status.replicas").
		Reads(deployments, "status.updatedReplicas", "status.availableReplicas").
		Applies(deployments).
		Reads(services, "spec").
		Applies(services).
		May(services, trimtab.PermissionDelete).
		Reads(configMaps, "data", "binaryData").
		Applies(configMaps).
		// That it exists is all that matters, so no Secret's value reaches the plugin.
		Reads(secrets).
		May(secrets, trimtab.PermissionCreate), nil
}

func (*Operator) Reconcile(snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	site, err := trimtab.Target[Website](snapshot)
	if err != nil || site == nil {
		return err
	}
	if site.IsDeleting() {
		unlisted, err := unlist(site, snapshot, plan)
		plan.RemoveFinalizer(site.Object, finalizer).After(unlisted)
		return err
	}

	held := plan.AddFinalizer(site.Object, finalizer)
	ready, err := serve(site, held, snapshot, plan)
	if err != nil {
		return err
	}
	if !site.Spec.Expose {
		if err := withdraw(site, snapshot, plan); err != nil {
			return err
		}
	}
	refusal, err := plan.CheckWrites(snapshot)
	if err != nil {
		return err
	}
	if refusal != nil {
		ready = trimtab.NewCondition("Ready", false, "WriteFailed", refusal.Message)
	}

	status := site.Status
	status.ObservedGeneration = site.Metadata.Generation
	status.Conditions = status.Conditions.With(ready, snapshot.Now())
	plan.SetStatus(site.Object, site.Status, status)
	return nil
}

// serve plans the children that are wanted, and returns the Ready condition. What stands in the way has been read, so
// the site runs again when that changes.
func serve(site *Website, held *trimtab.Step, snapshot *trimtab.Snapshot, plan *trimtab.Plan) (trimtab.Condition, error) {
	name := site.Metadata.Name
	deployment, err := trimtab.Get[Deployment](snapshot, site.beside(deployments, name))
	if err != nil {
		return nil, err
	}
	if deployment != nil && !deployment.IsControlledBy(site.Object) {
		return notReady("NameTaken", "Deployment "+name+" belongs to something else"), nil
	}
	if site.Spec.Expose {
		service, err := trimtab.Get[trimtab.Object](snapshot, site.beside(services, name))
		if err != nil {
			return nil, err
		}
		if service != nil && !service.IsControlledBy(site.Object) {
			return notReady("NameTaken", "Service "+name+" belongs to something else"), nil
		}
	}
	content, err := trimtab.Get[ConfigMap](snapshot, site.beside(configMaps, site.Spec.Content))
	if err != nil {
		return nil, err
	}
	if content == nil {
		return notReady("ContentMissing", "ConfigMap "+site.Spec.Content+" does not exist"), nil
	}

	secret, err := trimtab.Get[trimtab.Object](snapshot, site.beside(secrets, secretName(site)))
	if err != nil {
		return nil, err
	}
	if secret == nil {
		// Unlike an apply, a create cannot overwrite a token.
		plan.CreateChild(site.Object, secrets, secretName(site), secretFrom(snapshot.RandomBytes(16)))
	}
	plan.ApplyChild(site.Object, deployments, name, deploymentFor(site, content))
	if site.Spec.Expose {
		plan.ApplyChild(site.Object, services, name, serviceFor(site))
		// Each key has its own field manager, so this leaves the other sites' entries alone.
		url := fmt.Sprintf("http://%s.%s.svc", name, site.Metadata.Namespace)
		plan.Apply(site.beside(configMaps, directory), object{"data": object{name: url}}).Force().After(held)
	}

	if deployment != nil && hasRolledOut(deployment, site, content) {
		return trimtab.NewCondition("Ready", true, "Available", "Every replica serves the current content"), nil
	}
	return notReady("Progressing", "Deployment "+name+" is rolling out"), nil
}

func notReady(reason, message string) trimtab.Condition {
	return trimtab.NewCondition("Ready", false, reason, message)
}

func hasRolledOut(deployment *Deployment, site *Website, content *ConfigMap) bool {
	status, wanted := deployment.Status, site.Spec.Replicas
	return deployment.Metadata.Annotations[revisionKey] == revision(site, content) &&
		status.ObservedGeneration == deployment.Metadata.Generation &&
		status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
}

// withdraw prunes what only an exposed site has.
func withdraw(site *Website, snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	owned, err := trimtab.Select[trimtab.Object](snapshot, services, trimtab.ControlledBy(site.Object))
	if err != nil {
		return err
	}
	for _, service := range owned {
		if !service.IsDeleting() {
			plan.Delete(service.Ref())
		}
	}
	_, err = unlist(site, snapshot, plan)
	return err
}

// unlist removes the site's entry from the directory, if it has one.
func unlist(site *Website, snapshot *trimtab.Snapshot, plan *trimtab.Plan) (*trimtab.Step, error) {
	listing, err := trimtab.Get[ConfigMap](snapshot, site.beside(configMaps, directory))
	if err != nil || listing == nil {
		return nil, err
	}
	if _, listed := listing.Data[site.Metadata.Name]; !listed {
		return nil, nil
	}
	return plan.MergePatch(listing.Ref(), object{"data": object{site.Metadata.Name: nil}}), nil
}
