package trimtab

// Selecting has the API server send only the objects of a kind that match. All others read as absent. A test of a
// field must have one value, and the kind must support that field in field selectors.
func (m *Manifest) Selecting(kind Kind, selector Filter) *Manifest {
	return m.narrow(read{Kind: kind, Selector: &selector})
}

// InNamespaces watches a kind only in these of the granted namespaces.
func (m *Manifest) InNamespaces(kind Kind, namespaces ...string) *Manifest {
	return m.narrow(read{Kind: kind, Namespaces: list(namespaces)})
}

// ReadsQuietly asks to see these paths without being woken by them, unless they are also declared elsewhere.
func (m *Manifest) ReadsQuietly(kind Kind, paths ...string) *Manifest {
	return m.narrow(read{Kind: kind, Quiet: list(paths)})
}

// Optional lets the plugin run whether or not this kind is served. While it is not, reading it is an error, so ask
// [Snapshot.IsServed] first. This declares what that needs.
func (m *Manifest) Optional(kind Kind) *Manifest {
	return m.ReadsWhole(APIResources).narrow(read{Kind: kind, Optional: true})
}

func (m *Manifest) narrow(entry read) *Manifest {
	// Without fields, the entry would ask for whole objects.
	entry.Fields = []string{}
	m.reads = append(m.reads, entry)
	return m
}
