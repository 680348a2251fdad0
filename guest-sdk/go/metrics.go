package trimtab

// Counter declares a metric that only grows. See docs/plugin-metrics.md.
func (m *Manifest) Counter(name, help string, labels ...string) *Manifest {
	return m.add("metrics", Map{"name": name, "type": "counter", "help": help, "labels": list(labels)})
}

// Gauge declares a metric whose values belong to their keys. Each plan replaces its key's.
func (m *Manifest) Gauge(name, help string, labels ...string) *Manifest {
	return m.add("metrics", Map{"name": name, "type": "gauge", "help": help, "labels": list(labels)})
}

// Histogram declares a metric that counts its values in buckets with these upper bounds.
func (m *Manifest) Histogram(name, help string, buckets []float64, labels ...string) *Manifest {
	metric := Map{"name": name, "type": "histogram", "help": help, "labels": list(labels), "buckets": list(buckets)}
	return m.add("metrics", metric)
}

// Metric adds to a counter, sets this key's value of a gauge, or has a histogram observe a value.
func (p *Plan) Metric(name string, value float64, labels map[string]string) *Step {
	if labels == nil {
		labels = map[string]string{}
	}
	return p.Extension("metric", Map{"name": name, "value": value, "labels": labels})
}
