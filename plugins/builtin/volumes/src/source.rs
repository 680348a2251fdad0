//! The type of a volume, in a PersistentVolume or inline in a Pod.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// What a [`Source`] needs of a PersistentVolume. The built-in types that a CSI driver has taken over are called migrated.
pub const SOURCE_FIELDS: [&str; 14] = [
    "spec.csi.driver",
    "spec.csi.volumeHandle",
    "spec.iscsi",
    "spec.fc",
    "spec.flexVolume.driver",
    "spec.nfs.server",
    "spec.hostPath.path",
    "spec.awsElasticBlockStore.volumeID",
    "spec.azureDisk.diskName",
    "spec.azureFile.shareName",
    "spec.cinder.volumeID",
    "spec.gcePersistentDisk.pdName",
    "spec.portworxVolume.volumeID",
    "spec.vsphereVolume.volumePath",
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Source {
    pub csi: Option<Csi>,
    iscsi: Option<Iscsi>,
    fc: Option<FibreChannel>,
    pub flex_volume: Option<IgnoredAny>,
    nfs: Option<IgnoredAny>,
    host_path: Option<IgnoredAny>,
    aws_elastic_block_store: Option<IgnoredAny>,
    azure_disk: Option<IgnoredAny>,
    azure_file: Option<IgnoredAny>,
    cinder: Option<IgnoredAny>,
    gce_persistent_disk: Option<IgnoredAny>,
    portworx_volume: Option<IgnoredAny>,
    vsphere_volume: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Csi {
    pub driver: String,
    pub volume_handle: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Iscsi {
    target_portal: String,
    iqn: String,
    lun: i32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FibreChannel {
    #[serde(rename = "targetWWNs")]
    target_wwns: Vec<String>,
    lun: Option<i32>,
    wwids: Vec<String>,
}

impl Source {
    /// The in-tree plugin of a migrated type, without `kubernetes.io/`.
    pub fn migrated(&self) -> Option<&'static str> {
        let types = [
            ("aws-ebs", &self.aws_elastic_block_store),
            ("azure-disk", &self.azure_disk),
            ("azure-file", &self.azure_file),
            ("cinder", &self.cinder),
            ("gce-pd", &self.gce_persistent_disk),
            ("portworx-volume", &self.portworx_volume),
            ("vsphere-volume", &self.vsphere_volume),
        ];
        types.into_iter().find_map(|(plugin, source)| source.map(|_| plugin))
    }

    /// Its type, if attaching it would take a driver's own code.
    pub fn unsupported(&self) -> Option<&'static str> {
        let attached = self.migrated().filter(|plugin| !["azure-file", "portworx-volume"].contains(plugin));
        attached.or(self.flex_volume.map(|_| "FlexVolume"))
    }

    /// Whether upstream would scrub it with a Pod.
    pub fn is_recyclable(&self) -> bool {
        self.nfs.is_some() || self.host_path.is_some()
    }

    /// The name under which a Node lists an iSCSI or Fibre Channel volume. The kubelet works out the same.
    pub fn in_tree_name(&self) -> Option<String> {
        if let Some(Iscsi { target_portal, iqn, lun }) = &self.iscsi {
            return Some(format!("kubernetes.io/iscsi/{target_portal}:{iqn}:{lun}"));
        }
        Some(match self.fc.as_ref()? {
            FibreChannel { target_wwns, lun: Some(lun), .. } if !target_wwns.is_empty() => {
                format!("kubernetes.io/fc/[{}]:{lun}", target_wwns.join(" "))
            }
            FibreChannel { wwids, .. } => format!("kubernetes.io/fc/[{}]", wwids.join(" ")),
        })
    }
}
