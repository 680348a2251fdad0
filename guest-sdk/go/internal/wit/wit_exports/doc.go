// Package wit_exports is generated from the WIT by `trimtab build`. Without this file, `go mod tidy` would miss it.
package wit_exports
