//! Services of systemd, or else of init scripts. Kinds and fields keep Salt's names.

mod beacon;
mod functions;
mod init;
mod kinds;

saltern_sdk::export_plugin!(kinds::Running, kinds::Dead, kinds::Enabled, kinds::Disabled);
saltern_sdk::export_functions!(functions::Ask, functions::Order, functions::ReloadUnits);
saltern_sdk::export_beacons!(beacon::Services);
