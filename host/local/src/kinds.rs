//! Kinds of object, and where the API server serves them.

/// A kind of object. Custom ones are made with [`Kind::namespaced`] and [`Kind::cluster_wide`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// `v1`, `apps/v1`.
    pub api_version: &'static str,
    /// `Pod`.
    pub name: &'static str,
    /// `pods`.
    pub plural: &'static str,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
}

impl Kind {
    /// A kind whose objects live in namespaces.
    pub const fn namespaced(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural, namespaced: true }
    }

    /// A kind whose objects live outside namespaces.
    pub const fn cluster_wide(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural, namespaced: false }
    }
}

macro_rules! kinds {
    ($($constant:ident = $scope:ident($api_version:literal, $name:literal, $plural:literal);)*) => {$(
        #[doc = concat!("`", $api_version, "` ", $name, ".")]
        pub const $constant: Kind = Kind::$scope($api_version, $name, $plural);
    )*};
}

kinds! {
    API_SERVICE = cluster_wide("apiregistration.k8s.io/v1", "APIService", "apiservices");
    CERTIFICATE_SIGNING_REQUEST = cluster_wide("certificates.k8s.io/v1", "CertificateSigningRequest", "certificatesigningrequests");
    CLUSTER_ROLE = cluster_wide("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles");
    CLUSTER_ROLE_BINDING = cluster_wide("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings");
    CONFIG_MAP = namespaced("v1", "ConfigMap", "configmaps");
    CONTROLLER_REVISION = namespaced("apps/v1", "ControllerRevision", "controllerrevisions");
    CRD = cluster_wide("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
    CRON_JOB = namespaced("batch/v1", "CronJob", "cronjobs");
    DAEMON_SET = namespaced("apps/v1", "DaemonSet", "daemonsets");
    DEPLOYMENT = namespaced("apps/v1", "Deployment", "deployments");
    ENDPOINTS = namespaced("v1", "Endpoints", "endpoints");
    ENDPOINT_SLICE = namespaced("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
    EVENT = namespaced("v1", "Event", "events");
    HORIZONTAL_POD_AUTOSCALER = namespaced("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");
    JOB = namespaced("batch/v1", "Job", "jobs");
    LEASE = namespaced("coordination.k8s.io/v1", "Lease", "leases");
    NAMESPACE = cluster_wide("v1", "Namespace", "namespaces");
    NODE = cluster_wide("v1", "Node", "nodes");
    PERSISTENT_VOLUME = cluster_wide("v1", "PersistentVolume", "persistentvolumes");
    PERSISTENT_VOLUME_CLAIM = namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
    POD = namespaced("v1", "Pod", "pods");
    POD_DISRUPTION_BUDGET = namespaced("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
    REPLICA_SET = namespaced("apps/v1", "ReplicaSet", "replicasets");
    REPLICATION_CONTROLLER = namespaced("v1", "ReplicationController", "replicationcontrollers");
    RESOURCE_CLAIM = namespaced("resource.k8s.io/v1", "ResourceClaim", "resourceclaims");
    RESOURCE_QUOTA = namespaced("v1", "ResourceQuota", "resourcequotas");
    SECRET = namespaced("v1", "Secret", "secrets");
    SERVICE = namespaced("v1", "Service", "services");
    SERVICE_ACCOUNT = namespaced("v1", "ServiceAccount", "serviceaccounts");
    STATEFUL_SET = namespaced("apps/v1", "StatefulSet", "statefulsets");
    STORAGE_CLASS = cluster_wide("storage.k8s.io/v1", "StorageClass", "storageclasses");
    VOLUME_ATTACHMENT = cluster_wide("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments");
}
