package main

import (
	"errors"
	"fmt"

	"trimtab.dev/trimtab"
)

const metrics = "metrics.k8s.io/v1beta1"

var (
	namespaces = trimtab.Kind{APIVersion: "v1", Kind: "Namespace"}
	pods       = trimtab.Kind{APIVersion: "v1", Kind: "Pod"}
	services   = trimtab.Kind{APIVersion: "v1", Kind: "Service"}
	reviews    = trimtab.Kind{APIVersion: "authorization.k8s.io/v1", Kind: "SubjectAccessReview"}
	widgets    = trimtab.Kind{APIVersion: "example.com/v1", Kind: "Widget"}
)

func describeAnyKind() *trimtab.Manifest {
	labelled := trimtab.Filter{Labels: []trimtab.Requirement{trimtab.Exists("app")}}
	return trimtab.NewManifest("go-plugin", "1.0.0").
		Controller(trimtab.Controller{Name: "probe", Target: configMaps}).
		Controller(trimtab.Controller{Name: "orphan", Target: trimtab.AnyKind, DanglingOwners: true}).
		Selecting(secrets, labelled).InNamespaces(secrets, "default").ReadsQuietly(secrets, "type").
		ReadsQuietly(trimtab.AnyKind, "metadata.labels").
		Optional(widgets).Reads(namespaces).ReadsWhole(trimtab.APIGroupVersions).
		May(trimtab.AnyKind, trimtab.PermissionDelete, trimtab.PermissionDeleteCollection).
		May(pods, trimtab.PermissionGet, trimtab.PermissionList).
		May(namespaces, trimtab.PermissionGet).May(reviews, trimtab.PermissionCreate).Queries(metrics)
}

func anyKind(snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	resource, errResource := snapshot.APIResource(reviews)
	if resource != nil {
		plan.Review(resource.ServedKind(), "", trimtab.Map{"spec": trimtab.Map{"user": "jane"}}).ID("review")
	}
	hasPods, errPods := snapshot.IsServed(pods)
	hasWidgets, errWidgets := snapshot.IsServed(widgets)
	plan.Event("Served", fmt.Sprint(hasPods, hasWidgets))

	query := trimtab.Query{Labels: []trimtab.Requirement{trimtab.Exists("expired")}}
	expired, errExpired := trimtab.Select[trimtab.Object](snapshot, trimtab.AnyKind, query)
	for _, object := range expired {
		plan.Delete(object.Ref()).Wake()
	}

	plan.List(pods, trimtab.ListOptions{})
	plan.List(pods, trimtab.ListOptions{Namespace: "default", LabelSelector: "app", Limit: 1, Fields: []string{}}).Wake()
	plan.Query(metrics, "default", []string{"pods"}, map[string]string{"labelSelector": "app"})
	fresh := plan.Sync("doomed", trimtab.AnyKind)
	plan.DeleteCollection(pods, "doomed").After(fresh)
	plan.DeleteFromCollection(services.Ref("doomed", "web"))
	plan.ConfirmGone(pods.Ref("default", "gone"), "uid-gone").Tolerate(409)
	plan.Extension("sync", trimtab.Map{"kinds": []trimtab.Kind{configMaps}})
	return errors.Join(errResource, errPods, errWidgets, errExpired)
}
