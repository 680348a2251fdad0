package trimtab

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// CustomResource is a kind that comes with the plugin. `trimtab crd FILE` prints its CRD.
type CustomResource struct {
	Kind Kind
	// A value of the struct that gives its schema. A member is required unless it is a pointer, or has omitempty,
	// omitzero or a default. The tag `doc` describes one, and `schema` adds keywords as JSON: `schema:"{\"minimum\":1}"`.
	Type any
	// For a kind whose plural is not regular.
	Plural        string
	ClusterScoped bool
}

// Defines adds a custom resource, and reads all that its type has. Of several versions, the first is stored and read.
func (m *Manifest) Defines(resource CustomResource) *Manifest {
	schema := schemaOf(reflect.TypeOf(resource.Type), nil)
	if !slices.ContainsFunc(m.lists["defines"], func(other any) bool { return other.(Map)["kind"] == resource.Kind.Kind }) {
		properties, _ := schema["properties"].(Map)
		m.Reads(resource.Kind, slices.Sorted(maps.Keys(properties))...)
	}
	entry := Map{"apiVersion": resource.Kind.APIVersion, "kind": resource.Kind.Kind, "schema": schema}
	entry["clusterScoped"] = resource.ClusterScoped
	if resource.Plural != "" {
		entry["plural"] = resource.Plural
	}
	return m.add("defines", entry)
}

// ReadsType asks to see the fields of this value's struct, and of the structs within it. Maps, and the types of
// k8s.io, are seen whole.
func (m *Manifest) ReadsType(kind Kind, value any) *Manifest {
	if isWhole(elementOf(reflect.TypeOf(value))) {
		return m.ReadsWhole(kind)
	}
	return m.Reads(kind, pathsOf(reflect.TypeOf(value), "", nil)...)
}

// ObjectOf gives what every object has, for a value that does not embed [Object], such as one of k8s.io/api.
func ObjectOf(value any) (object Object, err error) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &object)
	}
	return object, err
}

type member struct {
	reflect.StructField
	name       string
	isOptional bool
}

// As encoding/json sees them. Those that every object has are left out of a root.
func membersOf(structure reflect.Type, isRoot bool) (all []member) {
	for index := range structure.NumField() {
		field := structure.Field(index)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous && elementOf(field.Type).Kind() == reflect.Struct:
			all = append(all, membersOf(elementOf(field.Type), isRoot)...)
		case name == "-" || !field.IsExported() || isRoot && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name):
		default:
			if name == "" {
				name = field.Name
			}
			all = append(all, member{field, name, strings.Contains(options, "omit") || field.Type.Kind() == reflect.Pointer})
		}
	}
	return all
}

func elementOf(outer reflect.Type) reflect.Type {
	for outer.Kind() == reflect.Pointer || outer.Kind() == reflect.Slice {
		outer = outer.Elem()
	}
	return outer
}

func readsItself(value reflect.Type) bool {
	return reflect.PointerTo(value).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func isWhole(value reflect.Type) bool {
	return value.Kind() != reflect.Struct || readsItself(value) || strings.HasPrefix(value.PkgPath(), "k8s.io/")
}

func pathsOf(value reflect.Type, at string, within []reflect.Type) (paths []string) {
	if value = elementOf(value); isWhole(value) || slices.Contains(within, value) {
		return []string{strings.TrimPrefix(at, ".")}
	}
	for _, member := range membersOf(value, at == "") {
		step := "." + member.name
		if strings.ContainsAny(member.name, "./") {
			step = "[" + strconv.Quote(member.name) + "]"
		}
		paths = append(paths, pathsOf(member.Type, at+step, append(within, value))...)
	}
	return paths
}

// An empty schema takes anything.
func schemaOf(value reflect.Type, within []reflect.Type) Map {
	switch kind := value.Kind(); {
	case kind == reflect.Pointer:
		return schemaOf(value.Elem(), within)
	case value == reflect.TypeFor[time.Time]():
		return Map{"type": "string", "format": "date-time"}
	case readsItself(value) || slices.Contains(within, value) || kind == reflect.Interface:
		return Map{}
	case kind == reflect.String:
		return Map{"type": "string"}
	case kind == reflect.Bool:
		return Map{"type": "boolean"}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return Map{"type": "number"}
	case kind == reflect.Slice && value.Elem().Kind() == reflect.Uint8:
		return Map{"type": "string", "format": "byte"}
	case kind == reflect.Slice || kind == reflect.Array:
		return Map{"type": "array", "items": schemaOf(value.Elem(), within)}
	case kind == reflect.Map:
		return Map{"type": "object", "additionalProperties": schemaOf(value.Elem(), within)}
	case kind != reflect.Struct:
		return Map{"type": "integer"}
	}
	properties, required := Map{}, []string{}
	for _, member := range membersOf(value, within == nil) {
		schema := schemaOf(member.Type, append(within, value))
		if doc := member.Tag.Get("doc"); doc != "" {
			schema["description"] = doc
		}
		if keywords := member.Tag.Get("schema"); keywords != "" && newDecoder(keywords).Decode(&schema) != nil {
			panic(fmt.Sprintf("the schema tag of %s is not a JSON object", member.Name))
		}
		if properties[member.name] = schema; !member.isOptional && schema["default"] == nil {
			required = append(required, member.name)
		}
	}
	return Map{"type": "object", "properties": properties, "required": required}
}
