//! Containers, images, networks and volumes, over the Docker API. Kinds and fields keep Salt's names.

mod attachment;
mod container;
mod container_settings;
mod engine;
mod halt;
mod image;
mod network;
mod order;
mod ports;
mod settings;
mod spelling;
#[cfg(test)]
mod tests;
mod variables;
mod volume;

saltern_sdk::export_plugin!(
    container::Running,
    halt::Stopped,
    halt::Absent,
    image::Present,
    image::Absent,
    network::Present,
    network::Absent,
    volume::Present,
    volume::Absent,
);
