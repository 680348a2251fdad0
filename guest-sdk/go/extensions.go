package trimtab

import (
	"fmt"
	"maps"
)

// The effect of a step that docs/any-kind.md specifies, or that a later host adds.
type extension struct {
	name     string
	argument Map
}

// ListOptions is what [Plan.List] asks for. The zero value is all objects, whole.
type ListOptions struct {
	// If empty, every namespace.
	Namespace string `json:"namespace,omitempty"`
	// As kubectl takes one.
	LabelSelector string `json:"labelSelector,omitempty"`
	// As kubectl takes one.
	FieldSelector string `json:"fieldSelector,omitempty"`
	// At most this many objects.
	Limit uint32 `json:"limit,omitempty"`
	// The Continue of the previous [Page].
	Continue string `json:"continue,omitempty"`
	// Unless it is nil, the objects are pruned to these paths, as by [Manifest.Reads].
	Fields []string `json:"fields,omitzero"`
}

// Page is the answer to a [Plan.List].
type Page[T any] struct {
	// The objects.
	Items []T `json:"items"`
	// Not empty if there are more.
	Continue string `json:"continue"`
}

// List lists objects live, with [PermissionList]. Give the step an [Step.ID] to have a [Page] next time.
func (p *Plan) List(kind Kind, options ListOptions) *Step {
	type argument struct {
		Kind
		ListOptions
	}
	return p.Extension("list", argument{kind, options})
}

// Query sends a GET to these segments below an API group, with [Manifest.Queries]. The namespace and the parameters
// may be empty.
func (p *Plan) Query(apiVersion, namespace string, path []string, parameters map[string]string) *Step {
	argument := Map{"apiVersion": apiVersion, "path": list(path)}
	if len(parameters) > 0 {
		argument["parameters"] = parameters
	}
	return p.within("query", namespace, argument)
}

// Review creates an object that has no name and is not stored, such as a SubjectAccessReview. It needs
// [PermissionCreate].
func (p *Plan) Review(kind Kind, namespace string, body any) *Step {
	return p.about("review", kind, namespace, Map{"body": body})
}

// DeleteCollection deletes all objects of a kind in a Namespace that the snapshot shows as being deleted. It needs
// [PermissionDeleteCollection], and [PermissionGet] on Namespaces.
func (p *Plan) DeleteCollection(kind Kind, namespace string) *Step {
	return p.about("delete-collection", kind, namespace, Map{})
}

// DeleteFromCollection is as [Plan.DeleteCollection], for one object of a kind that lacks that verb.
func (p *Plan) DeleteFromCollection(object Ref) *Step {
	return p.about("delete-collection", object.Kind, object.Key.Namespace, Map{"name": object.Key.Name})
}

// ConfirmGone succeeds if the object with this uid does not exist, even if a namesake does. It needs [PermissionGet].
func (p *Plan) ConfirmGone(object Ref, uid string) *Step {
	return p.about("confirm-gone", object.Kind, object.Key.Namespace, Map{"name": object.Key.Name, "uid": uid})
}

// Sync proves the cache fresh: after it has succeeded, the key's next snapshot shows every object of these kinds that
// exists now. An empty namespace stands for all.
func (p *Plan) Sync(namespace string, kinds ...Kind) *Step {
	return p.within("sync", namespace, Map{"kinds": list(kinds)})
}

// Extension plans an extension that this SDK has no method for. The argument must be written as a JSON object, and
// the step's options become its member "options".
func (p *Plan) Extension(name string, argument any) *Step {
	copied, err := plain(argument)
	members, isObject := copied.(Map)
	if err == nil && !isObject {
		err = fmt.Errorf("%T is not an object", argument)
	}
	if err != nil && p.fault == nil {
		p.fault = Terminal(fmt.Errorf("cannot write the argument of %s as JSON: %w", name, err))
	}
	return p.add(&extension{name, members})
}

func (p *Plan) about(name string, kind Kind, namespace string, argument Map) *Step {
	argument["apiVersion"], argument["kind"] = kind.APIVersion, kind.Kind
	return p.within(name, namespace, argument)
}

func (p *Plan) within(name, namespace string, argument Map) *Step {
	if namespace != "" {
		argument["namespace"] = namespace
	}
	return p.Extension(name, argument)
}

func (e *extension) writtenArgument(options Map) string {
	argument := Map{}
	maps.Copy(argument, e.argument)
	if options != nil {
		argument["options"] = options
	}
	// What was read from JSON can always be written.
	text, _ := encode(argument)
	return text
}
