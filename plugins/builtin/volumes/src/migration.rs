//! The CSI drivers that have taken over from the provisioners that Kubernetes once had built in.

/// The prefix of every built-in provisioner.
pub const IN_TREE: &str = "kubernetes.io/";
/// Tells a driver that an object is its own, although another provisioner is named in it.
pub const MIGRATED_TO: &str = "pv.kubernetes.io/migrated-to";

/// The driver for a built-in plugin, which is named without the prefix.
pub fn driver_for(plugin: &str) -> Option<&'static str> {
    Some(match plugin {
        "aws-ebs" => "ebs.csi.aws.com",
        "azure-disk" => "disk.csi.azure.com",
        "azure-file" => "file.csi.azure.com",
        "cinder" => "cinder.csi.openstack.org",
        "gce-pd" => "pd.csi.storage.gke.io",
        "portworx-volume" => "pxd.portworx.com",
        "vsphere-volume" => "csi.vsphere.vmware.com",
        _ => return None,
    })
}

/// The driver that stands in for this provisioner.
pub fn driver_of(provisioner: &str) -> Option<&'static str> {
    driver_for(provisioner.strip_prefix(IN_TREE)?)
}
