//! Argo CD's Applications, as nested stacks. `docs/argocd.md` is the manual.
//!
//! The generator has two jobs. Given Applications, [`declare`] makes a stack of each. As such a
//! stack, it has [`render`] read the sources, holds the objects to the [`limits`], and has [`sync`]
//! put them in order.

mod application;
mod declare;
mod glob;
mod ignore;
mod in_cluster;
mod limits;
mod object;
mod options;
mod read;
mod render;
mod settings;
mod stack;
mod sync;

use saltern_manifests::{Objects, files_in_folder};
use saltern_sdk::prelude::*;

use crate::settings::Settings;
use crate::stack::Charter;

#[derive(Default)]
struct ArgoCd;

impl Generator for ArgoCd {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let settings = Settings::read(source)?;
        match (source.objects(), Charter::given(source)?) {
            ([], Some(charter)) => stack::expand(source, &settings, &charter),
            ([], None) => match &settings.namespace {
                Some(namespace) => in_cluster::expand(source, &settings, namespace),
                None => in_folder(source, &settings),
            },
            (objects, _) if settings.as_objects => {
                Ok(Expansion { resources: objects.into(), ..Expansion::default() })
            }
            (objects, _) => Ok(declare::of_operator(objects.into(), &settings)),
        }
    }
}

/// For `--generator argocd`: the folder's Applications, and nothing else that it holds.
fn in_folder(source: &Source, settings: &Settings) -> Result<Expansion> {
    let mut objects = Objects::default();
    for path in files_in_folder(source)? {
        let broken = || Problem::new(format!("`{path}` is a link to nothing"));
        objects.add_text(&path, &source.read_text(&path)?.ok_or_else(broken)?);
    }
    let Expansion { mut resources, problems, .. } = objects.take_expansion();
    resources.retain(declare::is_argo_cds);
    let mut expansion = declare::of_operator(resources, settings);
    for problem in &mut expansion.problems {
        let field = problem.resource.as_deref().zip(problem.field.as_deref());
        let found = field.and_then(|(id, field)| objects.locate(id, field));
        problem.origin = found.map(Box::new).or(problem.origin.take());
    }
    expansion.problems.extend(problems);
    Ok(expansion)
}

export_generator!(ArgoCd);
saltern_sdk::export_functions!(in_cluster::Report);
