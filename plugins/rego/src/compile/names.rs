//! What a name means in one file, when it is not a variable.

use std::collections::BTreeMap;

use regorus::unstable::Module;
use saltern_sdk::Result;

use crate::program::{NodeId, Program};
use crate::syntax::{plain_reference, problem};

pub struct Names<'a> {
    package: NodeId,
    imports: BTreeMap<&'a str, Vec<&'a str>>,
}

/// Where a reference starts.
#[derive(Clone, Copy)]
pub enum Root {
    Input,
    Data(NodeId),
}

impl<'a> Names<'a> {
    pub fn of(module: &'a Module, package: NodeId) -> Result<Self> {
        let mut imports = BTreeMap::new();
        for import in &module.imports {
            let path = plain_reference(&import.refr)?;
            // The others, `rego.v1` and `future.keywords`, speak to the parser.
            let (Some(&("input" | "data")), Some(last)) = (path.first(), path.last()) else {
                continue;
            };
            let name = import.r#as.as_ref().map_or(*last, |alias| alias.text());
            if imports.insert(name, path.clone()).is_some_and(|earlier| earlier != path) {
                return Err(problem(&import.span, format!("two imports are named `{name}`")));
            }
        }
        Ok(Self { package, imports })
    }

    /// Spells out a path whose first name is `input`, `data`, an import or a rule of the package.
    pub fn resolve<'b>(&self, program: &Program, path: &[&'b str]) -> Option<(Root, Vec<&'b str>)>
    where
        'a: 'b,
    {
        let (first, rest) = path.split_first()?;
        let full = match self.imports.get(first) {
            Some(import) => [import, rest].concat(),
            None => path.to_vec(),
        };
        match full.split_first()? {
            (&"input", rest) => Some((Root::Input, rest.to_vec())),
            (&"data", rest) => Some((Root::Data(Program::ROOT), rest.to_vec())),
            (name, _) => {
                let node = program.descend(self.package, [*name])?;
                program[node].is_named_by_rule.then_some((Root::Data(self.package), full))
            }
        }
    }
}
