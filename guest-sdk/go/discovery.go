package trimtab

import "strings"

// The kinds that show what the API server serves. Declare them with [Manifest.ReadsWhole]; they need no grant.
var (
	APIResources     = Kind{"trimtab.dev/v1alpha1", "APIResource"}
	APIGroupVersions = Kind{"trimtab.dev/v1alpha1", "APIGroupVersion"}
)

// APIResource is one version of one kind. Its name is KIND.VERSION.GROUP.
type APIResource struct {
	Object
	// Empty for the core group.
	Group string `json:"group"`
	// For example v1.
	Version string `json:"version"`
	// For example Deployment.
	ResourceKind string `json:"resourceKind"`
	// For example deployments.
	Resource string `json:"resource"`
	// Whether its objects have namespaces.
	Namespaced bool `json:"namespaced"`
	// As in RBAC.
	Verbs []string `json:"verbs"`
	// True for one version of each kind.
	Preferred bool `json:"preferred"`
}

// APIGroupVersion is one version of one API group. Its name is VERSION.GROUP.
type APIGroupVersion struct {
	Object
	// Empty for the core group.
	Group string `json:"group"`
	// For example v1.
	Version string `json:"version"`
	// Whether its server does not answer, so that it may have kinds which are unknown.
	Stale bool `json:"stale"`
}

// ServedKind returns the kind that it describes.
func (r APIResource) ServedKind() Kind {
	if r.Group == "" {
		return Kind{r.Version, r.ResourceKind}
	}
	return Kind{r.Group + "/" + r.Version, r.ResourceKind}
}

// APIResource returns what discovery says of this version of a kind, or nil. The manifest must read [APIResources].
func (s *Snapshot) APIResource(kind Kind) (*APIResource, error) {
	name := kind.Kind + "." + kind.APIVersion
	if group, version, hasGroup := strings.Cut(kind.APIVersion, "/"); hasGroup {
		name = kind.Kind + "." + version + "." + group
	}
	return Get[APIResource](s, APIResources.Ref("", name))
}

// IsServed tells whether discovery has this version of a kind. The manifest must read [APIResources].
func (s *Snapshot) IsServed(kind Kind) (bool, error) {
	resource, err := s.APIResource(kind)
	return resource != nil, err
}
