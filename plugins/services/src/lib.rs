//! Services of systemd, or else of init scripts. Kinds and fields keep Salt's names.

mod beacon;
mod functions;
mod init;
mod kinds;
mod masks;

saltern_sdk::export_plugin!(
    kinds::Running,
    kinds::Dead,
    kinds::Enabled,
    kinds::Disabled,
    masks::Masked,
    masks::Unmasked
);
saltern_sdk::export_functions!(
    functions::Ask,
    functions::All,
    functions::Order,
    functions::ReloadUnits
);
saltern_sdk::export_beacons!(beacon::Services);
