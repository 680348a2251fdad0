//! Every tool that Trimtab installs, with its version.

use crate::install::{Source, ToolInstall};

/// All that can be installed into the cache.
pub const ALL: &[ToolInstall] = &[
    CLUSTER,
    WASM_RUST,
    GO,
    PYTHON,
    NODE,
    COMPONENTIZE_PY,
    TYPESCRIPT,
    RELEASE,
    DEPLOY,
    WHEEL,
    REGISTRY,
    COSIGN,
    CADDY,
    MOTO,
    DISTRIBUTION,
    OPENSSL,
    FAKETIME,
    SDK_PARSERS,
    PROMETHEUS,
    LINT_PYTHON,
    LINT_TYPESCRIPT,
];

/// Debian's packages for building C, since conda-forge has no C library for WASI. They go onto the machine.
pub const C_PACKAGES: &[&str] = &["clang-19", "lld-19", "libclang-rt-19-dev-wasm32", "wasi-libc"];
/// What linting C takes besides.
pub const LINT_C_PACKAGES: &[&str] = &["clang-format-19"];
/// What `cargo xtask node` takes to build and run its machines.
pub const MACHINE_PACKAGES: &[&str] = &["qemu-system-x86", "debootstrap", "e2fsprogs", "iproute2", "openssh-client"];

const GO_PACKAGE: &str = "go-nocgo=1.26.3";
const PYTHON_PACKAGE: &str = "python=3.13.5";
const NODE_PACKAGE: &str = "nodejs=22.17.0";
const COMPONENTIZE_PY_PACKAGE: &str = "componentize-py==0.25.1";
const TYPESCRIPT_PACKAGE: &str = "typescript@5.9.3";

/// The control plane. Its packages bring kubeadm, the kubelet and kube-proxy with them.
pub const CLUSTER: ToolInstall = ToolInstall {
    name: "cluster",
    purpose: "etcd and Kubernetes",
    source: Source::Conda,
    packages: &["etcd=3.4.16", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3"],
    alternative: "put etcd and kube-apiserver 1.34 on PATH or in the folder that KUBEBUILDER_ASSETS names",
};

/// For a machine whose Rust cannot build plugins.
pub const WASM_RUST: ToolInstall = ToolInstall {
    name: "rust-wasm",
    purpose: "a Rust with the wasm32-unknown-unknown target",
    source: Source::Conda,
    packages: &["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"],
    alternative: "run `rustup target add wasm32-unknown-unknown`",
};

/// For linting Go, and for building it on a machine without a recent Go.
pub const GO: ToolInstall = ToolInstall {
    name: "go",
    purpose: "Go",
    source: Source::Conda,
    packages: &[GO_PACKAGE],
    alternative: "put Go 1.24 or newer on PATH",
};

/// For a machine without a Python that can make virtual environments.
pub const PYTHON: ToolInstall = ToolInstall {
    name: "python",
    purpose: "Python",
    source: Source::Conda,
    packages: &[PYTHON_PACKAGE],
    alternative: "put a python3 of 3.11 or newer, with its venv module, on PATH",
};

/// For a machine without a recent Node.js.
pub const NODE: ToolInstall = ToolInstall {
    name: "node",
    purpose: "Node.js",
    source: Source::Conda,
    packages: &[NODE_PACKAGE],
    alternative: "put Node.js 20.19, or 22.12 or newer, on PATH with npm",
};

/// Builds Python projects.
pub const COMPONENTIZE_PY: ToolInstall = ToolInstall {
    name: "componentize-py",
    purpose: "componentize-py",
    source: Source::PyPi,
    packages: &[COMPONENTIZE_PY_PACKAGE],
    alternative: "leave out plugins in Python",
};

/// Builds TypeScript projects.
pub const TYPESCRIPT: ToolInstall = ToolInstall {
    name: "typescript",
    purpose: "TypeScript, Rolldown and componentize-qjs",
    source: Source::Npm,
    packages: &["componentize-qjs@0.5.0", "rolldown@1.5.1", TYPESCRIPT_PACKAGE],
    alternative: "leave out plugins in TypeScript",
};

/// Makes the release files. The certificates alone have no version, so that an image gets current ones.
pub const RELEASE: ToolInstall = ToolInstall {
    name: "release-tools",
    purpose: "Helm and the public CA certificates",
    source: Source::Conda,
    packages: &["kubernetes-helm=4.2.0", "ca-certificates"],
    alternative: "build only the image, with the Dockerfile",
};

/// Installs the release files in tests. The chart is packaged with Helm 4, so installing it with Helm 3 tries both.
pub const DEPLOY: ToolInstall = ToolInstall {
    name: "deploy-tools",
    purpose: "Helm, bubblewrap and skopeo",
    source: Source::Conda,
    packages: &["kubernetes-helm=3.15.1", "bubblewrap=0.11.1", "skopeo=1.22.0"],
    alternative: "leave out the tests in `in_cluster`",
};

/// Makes keys and verifies certificates, in tests.
pub const OPENSSL: ToolInstall = ToolInstall {
    name: "openssl",
    purpose: "OpenSSL",
    source: Source::Conda,
    packages: &["openssl=3.5.9"],
    alternative: "leave out the tests of certificates",
};

/// Sets one process's clock, in tests.
pub const FAKETIME: ToolInstall = ToolInstall {
    name: "faketime",
    purpose: "libfaketime",
    source: Source::Conda,
    packages: &["libfaketime=0.9.8"],
    alternative: "leave out the test of a stepped clock",
};

/// An OCI registry and another client, for tests.
pub const REGISTRY: ToolInstall = ToolInstall {
    name: "registry",
    purpose: "crane and oras",
    source: Source::Conda,
    packages: &["crane=0.21.6", "oras=1.2.3"],
    alternative: "leave out the tests of registries",
};

/// Signs plugins, in tests.
pub const COSIGN: ToolInstall = ToolInstall {
    name: "cosign",
    purpose: "cosign",
    source: Source::Conda,
    packages: &["cosign=3.0.4"],
    alternative: "leave out the tests of signatures",
};

/// Packs the Python SDK.
pub const WHEEL: ToolInstall = ToolInstall {
    name: "wheel",
    purpose: "Flit",
    source: Source::PyPi,
    packages: &["flit_core==3.12.0"],
    alternative: "use the copy of the SDK that `trimtab new` writes",
};

/// The other side of the example `load-balancer`.
pub const CADDY: ToolInstall = ToolInstall {
    name: "caddy",
    purpose: "Caddy",
    source: Source::Conda,
    packages: &["caddy=2.11.2"],
    alternative: "leave out the tests in `examples`",
};

/// The other side of the example `routes`. Of what its server can use, EC2 needs only Flask.
pub const MOTO: ToolInstall = ToolInstall {
    name: "moto",
    purpose: "moto",
    source: Source::PyPi,
    packages: &["moto==5.2.7", "flask==3.1.3", "flask-cors==6.0.5"],
    alternative: "leave out the tests in `examples`",
};

/// The other side of the example `image-import`: a registry that has token authentication.
pub const DISTRIBUTION: ToolInstall = ToolInstall {
    name: "distribution",
    purpose: "the Distribution registry",
    source: Source::Debian,
    packages: &["docker-registry"],
    alternative: "put docker-registry on PATH",
};

/// Each language's own parser, with which a test reads its SDK.
pub const SDK_PARSERS: ToolInstall = ToolInstall {
    name: "sdk-parsers",
    purpose: "Python, TypeScript and Go",
    source: Source::Conda,
    packages: &[PYTHON_PACKAGE, NODE_PACKAGE, "typescript=5.9.3", GO_PACKAGE],
    alternative: "leave out the tests in `released_interface`",
};

/// Checks the alerts in tests. conda-forge's Prometheus lacks promtool.
pub const PROMETHEUS: ToolInstall = ToolInstall {
    name: "prometheus",
    purpose: "promtool",
    source: Source::Debian,
    // Later releases of Debian have split the first off the second.
    packages: &["promtool", "prometheus"],
    alternative: "put promtool on PATH",
};

/// For `.ci/lint-python`.
pub const LINT_PYTHON: ToolInstall = ToolInstall {
    name: "lint-python",
    purpose: "Python's linters",
    source: Source::PyPi,
    packages: &[COMPONENTIZE_PY_PACKAGE, "mypy==2.5.0", "ruff==0.17.8"],
    alternative: "leave out .ci/lint-python",
};

/// For `.ci/lint-typescript`.
pub const LINT_TYPESCRIPT: ToolInstall = ToolInstall {
    name: "lint-typescript",
    purpose: "TypeScript's linters",
    source: Source::Npm,
    packages: &["@biomejs/biome@2.6.11", "@types/node@20.19.43", TYPESCRIPT_PACKAGE],
    alternative: "leave out .ci/lint-typescript",
};
