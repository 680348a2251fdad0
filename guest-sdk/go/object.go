package trimtab

import (
	"slices"
	"time"
)

// Map is a JSON object, for writing bodies.
type Map = map[string]any

// Kind is a kind as its objects name it: apps/v1 and Deployment.
type Kind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// AnyKind stands for every kind, in a read, a target, a [Select] or a write. A read of it is limited to metadata. Each
// [Object] that is read this way has its own kind, which [Object.Ref] uses.
var AnyKind = Kind{"*", "*"}

// Ref names an object of this kind. Only a cluster-scoped one has an empty namespace.
func (k Kind) Ref(namespace, name string) Ref { return Ref{k, Key{namespace, name}} }

// Key is an object's place within its kind.
type Key struct {
	Namespace string
	Name      string
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Ref names one object.
type Ref struct {
	Kind Kind
	Key  Key
}

func (r Ref) String() string { return r.Kind.Kind + " " + r.Key.String() }

// Object is what every object has. Embed it in a struct with the other members that you read.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   Meta   `json:"metadata"`
}

// Meta is an object's metadata. The members from Annotations on are empty unless the manifest declares them.
type Meta struct {
	Name              string            `json:"name,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	OwnerReferences   []OwnerReference  `json:"ownerReferences,omitempty"`
	DeletionTimestamp time.Time         `json:"deletionTimestamp,omitzero"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	Finalizers        []string          `json:"finalizers,omitempty"`
	Generation        int64             `json:"generation,omitempty"`
	CreationTimestamp time.Time         `json:"creationTimestamp,omitzero"`
}

// OwnerReference is an entry of metadata.ownerReferences.
type OwnerReference struct {
	APIVersion         string `json:"apiVersion"`
	Kind               string `json:"kind"`
	Name               string `json:"name"`
	UID                string `json:"uid"`
	Controller         bool   `json:"controller,omitempty"`
	BlockOwnerDeletion bool   `json:"blockOwnerDeletion,omitempty"`
}

// Ref names this object.
func (o Object) Ref() Ref {
	return Kind{o.APIVersion, o.Kind}.Ref(o.Metadata.Namespace, o.Metadata.Name)
}

// IsDeleting tells whether it has a deletion timestamp.
func (o Object) IsDeleting() bool { return !o.Metadata.DeletionTimestamp.IsZero() }

// HasFinalizer needs metadata.finalizers, which [Manifest.Finalizes] declares.
func (o Object) HasFinalizer(finalizer string) bool {
	return slices.Contains(o.Metadata.Finalizers, finalizer)
}

// Controller returns its controlling owner, or nil.
func (o Object) Controller() *OwnerReference {
	for _, owner := range o.Metadata.OwnerReferences {
		if owner.Controller {
			return &owner
		}
	}
	return nil
}

// IsControlledBy tells whether this very object, and no namesake, is its controlling owner.
func (o Object) IsControlledBy(owner Object) bool {
	controller := o.Controller()
	return controller != nil && controller.UID == owner.Metadata.UID
}
