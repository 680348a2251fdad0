//! Metrics that are read at each scrape, not counted as things happen.

use prometheus::{Counter, Gauge, Opts, Registry};

const CONSTANT: &str = "the names of metrics and labels are constants";

/// Samples of this moment.
#[derive(Default)]
pub(super) struct Samples(pub Registry);

impl Samples {
    /// By convention, a name that ends in `_total` is a counter's.
    pub fn add(&self, name: &str, help: &str, labels: &[(&str, &str)], value: f64) {
        let options =
            labels.iter().fold(Opts::new(name, help), |options, (label, value)| options.const_label(*label, *value));
        let _ = if name.ends_with("_total") {
            let counter = Counter::with_opts(options).expect(CONSTANT);
            counter.inc_by(value);
            self.0.register(Box::new(counter))
        } else {
            let gauge = Gauge::with_opts(options).expect(CONSTANT);
            gauge.set(value);
            self.0.register(Box::new(gauge))
        };
    }
}
