// Package trimtab_plugin_log is generated from the WIT by `trimtab build`. Without this file, `go mod tidy` would miss it.
package trimtab_plugin_log
