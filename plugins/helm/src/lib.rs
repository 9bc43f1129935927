//! Renders a Helm chart as `helm template --include-crds` does.
//!
//! [`render::render`] does all that Helm does before it touches a cluster, and [`lower`] turns its
//! result into resources.

mod archive;
mod capabilities;
mod chart;
mod cluster;
mod coalesce;
mod dependencies;
mod documents;
mod files;
mod folder;
mod glob;
mod lower;
mod metadata;
mod params;
mod render;
mod repository;
mod schema;
mod set;
mod templates;
#[cfg(test)]
mod tests;
mod values;

use saltern_sdk::prelude::*;

use crate::params::Params;
use crate::render::Release;

#[derive(Default)]
struct Helm;

impl Generator for Helm {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let params = Params::read(source)?;
        let release = Release::first(source, &params)?;
        Ok(lower::lower(render::render(source, &params, release)?, source.setting()))
    }
}

export_generator!(Helm);
