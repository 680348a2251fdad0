// Package export_wit_world is where the generated bindings look for the component's exports.
package export_wit_world

import (
	wit "trimtab.dev/trimtab/internal/wit/trimtab_plugin_types"
	"trimtab.dev/trimtab/internal/wit/types"
)

// The helper sets these, since it cannot be imported from here.
var (
	Describe  func(config string) types.Result[string, string]
	Reconcile func() wit.Plan
	Webhook   func(name, config, request string) types.Result[string, string]
)
