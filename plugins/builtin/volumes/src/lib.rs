//! The controllers of volumes, as seven plugins in one component.

mod attach;
mod binder;
mod ephemeral;
mod expander;
mod migration;
mod objects;
mod pod;
mod protection;
mod source;

trimtab_plugin_common::shared_component!(Volumes {
    "persistentvolume-binder" => binder::Binder,
    "persistentvolume-attach-detach" => attach::AttachDetach,
    "persistentvolume-expander" => expander::Expander,
    "persistentvolume-protection" => protection::VolumeProtection,
    "persistentvolumeclaim-protection" => protection::ClaimProtection,
    "volumeattributesclass-protection" => protection::AttributesClassProtection,
    "ephemeral-volume" => ephemeral::EphemeralVolume,
});
