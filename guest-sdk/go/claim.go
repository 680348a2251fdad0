package trimtab

import (
	"slices"
	"strings"
)

// Claims is for [Claim].
func (m *Manifest) Claims(owner, child Kind) *Manifest {
	return m.May(owner, PermissionGet).Reads(child).May(child, PermissionPatch)
}

// Claim adopts the orphans that the selector matches, releases the owner's children that it does not, and returns the
// rest. An owner that is being deleted does neither. While there are adoptions, the children are not settled: return
// then, and the key runs again once they are made.
func Claim[T any](snapshot *Snapshot, plan *Plan, kind Kind, owner Object, selector []Requirement) (children []T, settled bool, err error) {
	held, err := Select[Object](snapshot, kind, ControlledBy(owner))
	if err != nil {
		return nil, false, err
	}
	matching := ControlledBy(owner)
	matching.Labels = selector
	if children, err = Select[T](snapshot, kind, matching); err != nil || owner.IsDeleting() {
		return children, err == nil, err
	}
	for _, child := range held {
		if slices.ContainsFunc(selector, func(test Requirement) bool { return !test.holdsFor(child.Metadata.Labels) }) {
			// 422 is how a patch reports that the uid is now a namesake's.
			plan.patchOwners(child, owner, false).Tolerate(404).Tolerate(422)
		}
	}
	matching.Fields = []Requirement{Absent("controller.uid")}
	orphans, err := Select[Object](snapshot, kind, matching)
	if orphans = slices.DeleteFunc(orphans, Object.IsDeleting); err != nil || len(orphans) == 0 {
		return children, err == nil, err
	}
	// Adopted by an owner that is gone, they would be collected as garbage.
	alive := plan.Confirm(owner)
	for _, orphan := range orphans {
		plan.patchOwners(orphan, owner, true).Tolerate(404).After(alive)
	}
	return nil, false, nil
}

// The kind of patch is chosen as for finalizers.
func (p *Plan) patchOwners(object, owner Object, adopts bool) *Step {
	owners := []any{}
	patch := p.StrategicPatch
	if strings.Contains(object.APIVersion, ".") {
		patch = p.MergePatch
		for _, other := range object.Metadata.OwnerReferences {
			if other.UID != owner.Metadata.UID {
				owners = append(owners, other)
			}
		}
	} else if !adopts {
		owners = append(owners, Map{"$patch": "delete", "uid": owner.Metadata.UID})
	}
	if adopts {
		owners = append(owners, referenceTo(owner))
	}
	return patch(object.Ref(), Map{"metadata": Map{"ownerReferences": owners}})
}

func referenceTo(owner Object) OwnerReference {
	return OwnerReference{owner.APIVersion, owner.Kind, owner.Metadata.Name, owner.Metadata.UID, true, true}
}
