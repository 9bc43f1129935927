//! The generator for folders of Jsonnet, and for qbec apps.

mod folder;
mod glob;
mod params;
mod paths;
mod qbec;
mod secrets;
mod vm;

#[cfg(test)]
mod tests;

use saltern_manifests::Objects;
use saltern_sdk::prelude::*;

use params::Params;
use qbec::App;

#[derive(Default)]
struct Jsonnet {
    objects: Objects,
}

impl Generator for Jsonnet {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        self.objects = Objects::new(source.setting());
        let params = Params::of(source)?;
        let mut secrets = secrets::Secrets::among_params(source);
        let app = if params.files.is_some() { None } else { App::read(source)? };
        let expansion = match app {
            Some(app) => {
                secrets.add(app.secret_values(&params), source.setting());
                qbec::expand(source, &app, &params, &mut self.objects)
            }
            None => folder::expand(source, &params, &mut self.objects),
        };
        Ok(secrets.hide_in(expansion))
    }

    fn locate(&self, id: &str, field: &str) -> Option<Origin> {
        self.objects.locate(id, field)
    }

    fn stack_name(source: &Source) -> Result<Option<String>> {
        let Some(app) = App::read(source)? else { return Ok(None) };
        Ok(Some(app.stack_name(app.environment(&Params::of(source)?, source.setting())?)))
    }
}

export_generator!(Jsonnet);
