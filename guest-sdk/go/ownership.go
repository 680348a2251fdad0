package trimtab

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// ApplyChild applies an object that the owner controls, taking back fields that others have edited. The child is in
// the owner's namespace; a cluster-scoped owner's is in the body's metadata.namespace, if any.
func (p *Plan) ApplyChild(owner Object, kind Kind, name string, body any) *Step {
	return p.child(verbApply, owner, kind, name, body).Force()
}

// CreateChild creates an object that the owner controls, placed as by [Plan.ApplyChild]. The name may be empty, as
// for [Plan.Create].
func (p *Plan) CreateChild(owner Object, kind Kind, name string, body any) *Step {
	return p.child(verbCreate, owner, kind, name, body)
}

func (p *Plan) child(verb verb, owner Object, kind Kind, name string, body any) *Step {
	owned, namespace, err := withOwner(body, owner)
	object := kind.Ref(cmp.Or(owner.Metadata.Namespace, namespace), name)
	p.check(object, err)
	return p.send(verb, object, owned).TolerateReason("NamespaceTerminating")
}

func withOwner(body any, owner Object) (owned Map, namespace string, err error) {
	copied, err := plain(body)
	if err != nil {
		return nil, "", err
	}
	owned, isObject := copied.(Map)
	metadata, hasMetadata := memberOr(owned, "metadata", Map{})
	owners, hasOwners := memberOr(metadata, "ownerReferences", []any{})
	if !isObject || !hasMetadata || !hasOwners {
		return nil, "", errors.New("the body and its metadata must be objects, and ownerReferences a list")
	}
	owners = slices.DeleteFunc(owners, func(other any) bool {
		reference, _ := other.(Map)
		return reference["uid"] == owner.Metadata.UID
	})
	metadata["ownerReferences"] = append(owners, referenceTo(owner))
	owned["metadata"] = metadata
	namespace, _ = metadata["namespace"].(string)
	return owned, namespace, nil
}

// memberOr takes null for absent, since that is how Go writes an empty map or list.
func memberOr[T any](object Map, name string, fallback T) (member T, fits bool) {
	if object[name] == nil {
		return fallback, true
	}
	member, fits = object[name].(T)
	return member, fits
}

// AddFinalizer adds the finalizer, unless the object has it or is being deleted; then the step is nil. Put what the
// finalizer protects after it.
func (p *Plan) AddFinalizer(object Object, finalizer string) *Step {
	if object.HasFinalizer(finalizer) || object.IsDeleting() {
		return nil
	}
	return p.patchFinalizers(object, "finalizers", finalizer, append(list(object.Metadata.Finalizers), finalizer))
}

// RemoveFinalizer removes the finalizer; if the object lacks it, the step is nil. That the object is gone is no
// failure.
func (p *Plan) RemoveFinalizer(object Object, finalizer string) *Step {
	if !object.HasFinalizer(finalizer) {
		return nil
	}
	others := slices.DeleteFunc(list(object.Metadata.Finalizers), func(held string) bool { return held == finalizer })
	return p.patchFinalizers(object, "$deleteFromPrimitiveList/finalizers", finalizer, others).Tolerate(404)
}

// A strategic patch names one entry, so it cannot conflict. Custom resources, whose groups always have a dot, take
// none; they get the whole list, which the host makes conditional on the object being unchanged.
func (p *Plan) patchFinalizers(object Object, directive, finalizer string, whole []string) *Step {
	if strings.Contains(object.APIVersion, ".") {
		return p.MergePatch(object.Ref(), Map{"metadata": Map{"finalizers": whole}})
	}
	return p.StrategicPatch(object.Ref(), Map{"metadata": Map{directive: []string{finalizer}}})
}
