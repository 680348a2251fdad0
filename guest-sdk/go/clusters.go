package trimtab

import (
	"strings"
	"time"
)

// Clusters is the kind that shows the member clusters. Declare it with [Manifest.ReadsWhole].
var Clusters = Kind{"trimtab.dev/v1alpha1", "Cluster"}

// Cluster is a member cluster: one other than the host's own.
type Cluster struct {
	Object
	// Whether its API server answers.
	Ready bool `json:"ready"`
	// When it joined, or Ready last changed.
	Since time.Time `json:"since"`
	// Why it is not ready.
	Message string `json:"message"`
}

// InCluster returns the same kind in this member cluster. A manifest says * for all of them.
func (k Kind) InCluster(cluster string) Kind {
	return Kind{cluster + ":" + k.APIVersion[strings.Index(k.APIVersion, ":")+1:], k.Kind}
}
