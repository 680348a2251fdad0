package trimtab

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"
)

// SetStatus patches the object's status from current to wanted; if they are equal, the step is nil. Members that
// their type does not have are left alone.
func (p *Plan) SetStatus(object Object, current, wanted any) *Step {
	before, errBefore := plain(current)
	after, errAfter := plain(wanted)
	p.check(object.Ref(), errors.Join(errBefore, errAfter))
	patch, differs := mergeDiff(before, after)
	if !differs {
		return nil
	}
	return p.MergePatch(object.Ref(), Map{"status": patch}).Subresource("status")
}

// As in a JSON merge patch, a null member is an absent one.
func mergeDiff(current, wanted any) (patch any, differs bool) {
	before, wasObject := current.(Map)
	after, isObject := wanted.(Map)
	if !wasObject || !isObject {
		return wanted, !reflect.DeepEqual(current, wanted)
	}
	names, changes := maps.Clone(before), Map{}
	maps.Copy(names, after)
	for name := range names {
		if change, differs := mergeDiff(before[name], after[name]); differs {
			changes[name] = change
		}
	}
	return changes, len(changes) > 0
}

// Condition is one of status.conditions. It keeps every member that it was read with, so other writers' survive.
type Condition map[string]any

// NewCondition makes a condition that is True or False. The reason is a word in UpperCamelCase.
func NewCondition(conditionType string, holds bool, reason, message string) Condition {
	status := "False"
	if holds {
		status = "True"
	}
	return Condition{"type": conditionType, "status": status, "reason": reason, "message": message}
}

// With returns a copy with a further member, such as observedGeneration.
func (c Condition) With(member string, value any) Condition {
	copied := Condition{}
	maps.Copy(copied, c)
	copied[member] = value
	return copied
}

// IsTrue tells whether its status is True. That of a nil Condition is not.
func (c Condition) IsTrue() bool { return c["status"] == "True" }

// The API server drops empty text from built-in kinds, which must not look like a change.
func (c Condition) says(wanted Condition) bool {
	for member, value := range wanted {
		held, present := c[member]
		if !present {
			held = ""
		}
		// As JSON, since a number that was read has another type than one that was set.
		before, _ := encode(held)
		if after, err := encode(value); err != nil || before != after {
			return false
		}
	}
	return true
}

// Conditions is a list of conditions, one for each type. Its methods return changed copies, so the status that was
// read stays as it was for [Plan.SetStatus].
type Conditions []Condition

// Get returns the condition of this type, or nil.
func (c Conditions) Get(conditionType string) Condition {
	if at := c.index(conditionType); at >= 0 {
		return c[at]
	}
	return nil
}

// With adds the condition or replaces the one of its type. Its lastTransitionTime becomes now only if the status
// changes.
func (c Conditions) With(wanted Condition, now time.Time) Conditions {
	const transition = "lastTransitionTime"
	since := now.UTC().Format(time.RFC3339)
	at := c.index(wanted["type"])
	if at < 0 {
		return append(slices.Clone(c), wanted.With(transition, since))
	}
	if c[at].says(wanted) {
		return c
	}
	if earlier, known := c[at][transition].(string); known && c[at]["status"] == wanted["status"] {
		since = earlier
	}
	copied := slices.Clone(c)
	copied[at] = wanted.With(transition, since)
	return copied
}

// Without removes the condition of this type.
func (c Conditions) Without(conditionType string) Conditions {
	return slices.DeleteFunc(slices.Clone(c), func(held Condition) bool { return held["type"] == conditionType })
}

func (c Conditions) index(conditionType any) int {
	return slices.IndexFunc(c, func(held Condition) bool { return held["type"] == conditionType })
}
