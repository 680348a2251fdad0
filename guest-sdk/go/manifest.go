package trimtab

import (
	"encoding/json"
	"math"
	"slices"
	"time"
)

// Manifest says what a plugin reads, what it may do, and its controllers. It asks; the operator grants.
// Declarations add up.
type Manifest struct {
	name, version string
	reads         []read
	writes        []write
	controllers   []Map
	signingKeys   []string
	extraRules    []Map
	memoVersion   *uint32
	// The members that only some manifests have.
	lists map[string][]any
}

type read struct {
	Kind
	// Nil for the whole object.
	Fields []string `json:"fields,omitzero"`

	Selector   *Filter  `json:"selector,omitempty"`
	Namespaces []string `json:"namespaces,omitzero"`
	Quiet      []string `json:"quiet,omitempty"`
	Optional   bool     `json:"optional,omitempty"`
}

type write struct {
	Kind
	Subresource string       `json:"subresource,omitempty"`
	Verbs       []Permission `json:"verbs"`
}

// Permission is a verb, as in RBAC.
type Permission string

// The verbs that a manifest can ask for.
const (
	PermissionGet    Permission = "get"
	PermissionCreate Permission = "create"
	PermissionUpdate Permission = "update"
	PermissionPatch  Permission = "patch"
	PermissionDelete Permission = "delete"
)

// The verbs of [Plan.List], [Plan.DeleteCollection] and [Plan.Query].
const (
	PermissionList             Permission = "list"
	PermissionDeleteCollection Permission = "deletecollection"
	PermissionQuery            Permission = "query"
)

// Controller is one workqueue. Only its name is required.
type Controller struct {
	// A DNS label. Keep it across versions, since field managers are named by it.
	Name string
	// Each object of this kind is a key. Without a target, the controller has one key.
	Target Kind
	// Which targets are queued. One that leaves the filter is run once more.
	Filter Filter
	// Lets objects wake a key that has not read them, which finds leftovers whose target is gone.
	WakeBy []WakeBy
	// A key's first change runs at once; later ones within this period are folded into one run.
	Batch time.Duration
	// Runs every key at least this often.
	Every time.Duration
	// The back-off, which doubles from the first to the second with each failure in a row.
	RetryInitial, RetryMax time.Duration
	// The component that Events name as their source. By default, the controller's name.
	EventSource string
	// Queues only the targets that name an owner which the plugin's cache lacks, or which is being deleted.
	DanglingOwners bool
}

// WakeBy maps the objects of one kind to a controller's keys. By default an object wakes its controlling owner.
type WakeBy struct {
	Kind Kind
	// An object wakes the key with its own name.
	ByName bool
	// An object wakes the key that this label names. It wins over ByName.
	ByLabel string
	// Which objects count.
	Filter Filter
	// Only the objects that exist when the plugin starts count.
	AtStartOnly bool
}

// NewManifest starts a manifest. The name is a DNS label, and the version is for people.
func NewManifest(name, version string) *Manifest { return &Manifest{name: name, version: version} }

// Controller adds a controller, and reads its target and the kinds that wake it.
func (m *Manifest) Controller(controller Controller) *Manifest {
	written := Map{"name": controller.Name, "filter": controller.Filter, "batchMs": millis(controller.Batch)}
	if controller.Target != (Kind{}) {
		written["target"] = controller.Target
		m.Reads(controller.Target)
	}
	rules := []Map{}
	for _, rule := range controller.WakeBy {
		var by any = "owner"
		if rule.ByLabel != "" {
			by = Map{"label": rule.ByLabel}
		} else if rule.ByName {
			by = "name"
		}
		rules = append(rules, Map{
			"apiVersion": rule.Kind.APIVersion, "kind": rule.Kind.Kind,
			"by": by, "filter": rule.Filter, "atStartOnly": rule.AtStartOnly,
		})
		m.Reads(rule.Kind)
	}
	written["wakeBy"] = rules
	if controller.Every > 0 {
		written["periodMs"] = millis(controller.Every)
	}
	backOff := Map{}
	for member, delay := range map[string]time.Duration{"initialMs": controller.RetryInitial, "maxMs": controller.RetryMax} {
		if delay > 0 {
			backOff[member] = millis(delay)
			written["retry"] = backOff
		}
	}
	if controller.EventSource != "" {
		written["eventSource"] = controller.EventSource
	}
	if controller.DanglingOwners {
		written["danglingOwners"] = true
	}
	m.controllers = append(m.controllers, written)
	return m
}

// Reads asks to see these paths of a kind's objects, besides what [Meta] always has. For example spec.nodeName,
// spec.containers.ports (in every element of a list), status.conditions[type=Ready] and
// metadata.annotations["example.com/key"].
func (m *Manifest) Reads(kind Kind, paths ...string) *Manifest {
	at := slices.IndexFunc(m.reads, func(held read) bool { return held.Kind == kind })
	if at < 0 {
		m.reads = append(m.reads, read{Kind: kind, Fields: union([]string{}, paths)})
	} else if m.reads[at].Fields != nil {
		m.reads[at].Fields = union(m.reads[at].Fields, paths)
	}
	return m
}

// ReadsWhole asks to see all of a kind's objects, except managedFields.
func (m *Manifest) ReadsWhole(kind Kind) *Manifest {
	m.Reads(kind)
	m.reads[slices.IndexFunc(m.reads, func(held read) bool { return held.Kind == kind })].Fields = nil
	return m
}

// May asks for these verbs on a kind.
func (m *Manifest) May(kind Kind, verbs ...Permission) *Manifest { return m.MayOn(kind, "", verbs...) }

// MayOn asks for these verbs on a subresource.
func (m *Manifest) MayOn(kind Kind, subresource string, verbs ...Permission) *Manifest {
	at := slices.IndexFunc(m.writes, func(held write) bool { return held.Kind == kind && held.Subresource == subresource })
	if at < 0 {
		at = len(m.writes)
		m.writes = append(m.writes, write{kind, subresource, []Permission{}})
	}
	m.writes[at].Verbs = union(m.writes[at].Verbs, verbs)
	return m
}

// Queries is for [Plan.Query] below this API group.
func (m *Manifest) Queries(apiVersion string) *Manifest {
	return m.May(Kind{apiVersion, "*"}, PermissionQuery)
}

// Applies is for [Plan.Apply] and [Plan.ApplyChild]. The kind is read too, which lets the host repair edits and skip
// applies that change nothing.
func (m *Manifest) Applies(kind Kind) *Manifest {
	return m.Reads(kind).May(kind, PermissionCreate, PermissionPatch)
}

// WritesStatus is for [Plan.SetStatus]. It reads the status and the generation.
func (m *Manifest) WritesStatus(kind Kind) *Manifest {
	return m.Reads(kind, "metadata.generation", "status").MayOn(kind, "status", PermissionPatch)
}

// Finalizes is for [Plan.AddFinalizer], [Plan.RemoveFinalizer] and [Object.HasFinalizer].
func (m *Manifest) Finalizes(kind Kind) *Manifest {
	return m.Reads(kind, "metadata.finalizers").May(kind, PermissionPatch)
}

// SignsWith is for [Plan.SignCertificate] and [Plan.SignToken] with the host's key of this name.
func (m *Manifest) SignsWith(key string) *Manifest {
	m.signingKeys = union(m.signingKeys, []string{key})
	return m
}

// ExtraRule adds a right that is no request to the plugin's roles: approve, sign, attest, escalate or bind. With no
// names, it is for every object of the resource.
func (m *Manifest) ExtraRule(verb, apiGroup, resource string, names ...string) *Manifest {
	rule := Map{"verb": verb, "apiGroup": apiGroup, "resource": resource, "resourceNames": list(names)}
	m.extraRules = append(m.extraRules, rule)
	return m
}

// MemoVersion lets memos outlive a swap with any version that gives the same number. Raise it when their format changes.
func (m *Manifest) MemoVersion(version uint32) *Manifest {
	m.memoVersion = &version
	return m
}

// MarshalJSON writes it as in wit/schemas/manifest.json.
func (m *Manifest) MarshalJSON() ([]byte, error) {
	members := Map{
		"manifestVersion": 1, "name": m.name, "version": m.version,
		"reads": list(m.reads), "writes": list(m.writes), "controllers": list(m.controllers),
	}
	if m.signingKeys != nil {
		members["signingKeys"] = m.signingKeys
	}
	if m.extraRules != nil {
		members["extraRules"] = m.extraRules
	}
	if m.memoVersion != nil {
		members["memoVersion"] = m.memoVersion
	}
	for name, entries := range m.lists {
		members[name] = entries
	}
	return json.Marshal(members)
}

func (m *Manifest) add(member string, entry any) *Manifest {
	if m.lists == nil {
		m.lists = map[string][]any{}
	}
	m.lists[member] = append(m.lists[member], entry)
	return m
}

func union[T comparable](set, more []T) []T {
	for _, item := range more {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}

// list keeps a nil slice from being written as null.
func list[T any](items []T) []T { return append([]T{}, items...) }

// millis rounds up, so that a key does not wake just before its time, and saturates at 49 days.
func millis(delay time.Duration) uint32 {
	delay = min(max(delay, 0), math.MaxUint32*time.Millisecond)
	return uint32((delay + time.Millisecond - 1) / time.Millisecond)
}
