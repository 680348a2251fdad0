package trimtab

import "encoding/json"

// Requirement is a test of one label or field. Make one with [OneOf], [NoneOf], [Exists] or [Absent].
type Requirement struct {
	key      string
	operator operator
	values   []string
}

// In the WIT's order.
type operator uint8

const (
	oneOf operator = iota
	noneOf
	exists
	absent
)

// OneOf requires one of these values.
func OneOf(key string, values ...string) Requirement { return Requirement{key, oneOf, values} }

// NoneOf requires that the key is absent or has none of these values.
func NoneOf(key string, values ...string) Requirement { return Requirement{key, noneOf, values} }

// Exists requires that the key is there.
func Exists(key string) Requirement { return Requirement{key, exists, nil} }

// Absent requires that the key is not there.
func Absent(key string) Requirement { return Requirement{key, absent, nil} }

// MarshalJSON writes it as in wit/schemas/manifest.json.
func (r Requirement) MarshalJSON() ([]byte, error) {
	written := Map{"key": r.key, "operator": [...]string{"one-of", "none-of", "exists", "absent"}[r.operator]}
	if r.operator == oneOf || r.operator == noneOf {
		written["values"] = list(r.values)
	}
	return json.Marshal(written)
}

// Filter holds requirements that must all hold. The zero value takes everything.
type Filter struct {
	// Keys are label names.
	Labels []Requirement
	// Keys are declared fields, or controller.uid, controller.kind and controller.name.
	Fields []Requirement
}

// MarshalJSON writes it as in wit/schemas/manifest.json.
func (f Filter) MarshalJSON() ([]byte, error) {
	return json.Marshal(Map{"labels": list(f.Labels), "fields": list(f.Fields)})
}

// Query selects objects. The narrower it is, the less often the key is woken.
type Query struct {
	// If empty, wherever the plugin may read.
	Namespace string
	// As in a [Filter].
	Labels, Fields []Requirement
}

// ControlledBy selects the objects that the owner controls.
func ControlledBy(owner Object) Query {
	return Query{Namespace: owner.Metadata.Namespace, Fields: []Requirement{OneOf("controller.uid", owner.Metadata.UID)}}
}
