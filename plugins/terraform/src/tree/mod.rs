//! The root module with all that it calls, before anything has instances.

mod cycles;
mod links;
mod sources;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use saltern_sdk::{Problem, Result};

pub use self::links::{Need, Referent, Target};
use crate::config::{self, Arguments, Call, Catalog, Declared, Module, ProviderBlock};
use crate::providers;
use crate::surroundings::Surroundings;

const DEEPEST_CALL: usize = 32;
/// In all the calls together. Calls multiply, so a few small files can make any number.
const MOST_DECLARATIONS: usize = 1_000_000;

pub struct Tree {
    /// The root, and then each `module` block of each branch.
    pub branches: Vec<Branch>,
}

pub struct Branch {
    pub module: Rc<Module>,
    /// The branch that calls it, and the place of that call.
    pub caller: Option<(usize, usize)>,
    /// Such as `module.a.module.b.`, with its last dot.
    pub prefix: String,
    pub is_fetched: bool,
    /// The branch of each call, by its place.
    pub children: HashMap<usize, usize>,
    /// For each declaration.
    pub needs: Vec<Vec<Need>>,
    /// For each name of a provider that its resources use: how many calls up its block is, and where.
    pub providers: HashMap<String, (usize, usize)>,
}

impl Branch {
    fn new(
        module: Rc<Module>,
        caller: Option<(usize, usize)>,
        prefix: String,
        is_fetched: bool,
    ) -> Self {
        let (children, providers) = Default::default();
        Self { module, caller, prefix, is_fetched, children, needs: Vec::new(), providers }
    }
}

struct Loader<'a> {
    around: &'a Surroundings,
    catalog: Catalog,
    /// By folder. `None` if a file could not be parsed.
    modules: HashMap<String, Option<Rc<Module>>>,
    problems: Vec<Problem>,
}

impl Loader<'_> {
    fn branch(
        &mut self,
        tree: &Tree,
        from: usize,
        at: usize,
        call: &Call,
    ) -> Result<Option<Branch>> {
        let caller = &tree.branches[from];
        let (folder, is_fetched) =
            sources::folder(self.around, &caller.module.folder, &call.source)?;
        if tree.lineage(from).any(|it| it.module.folder == folder) {
            return Err(Problem::new(format!("the module in `{}` calls itself", call.source)));
        }
        if tree.lineage(from).count() > DEEPEST_CALL {
            return Err(Problem::new(format!("modules nest more than {DEEPEST_CALL} deep")));
        }
        let is_fetched = is_fetched || caller.is_fetched;
        self.around.is_confined.set(is_fetched);
        if !self.modules.contains_key(&folder) {
            let module = config::read(self.around, &mut self.catalog, &folder, &mut self.problems)?;
            self.modules.insert(folder.clone(), module.map(Rc::new));
        }
        let prefix = format!("{}{}.", caller.prefix, caller.module.declarations[at].name);
        Ok(self.modules[&folder]
            .clone()
            .map(|it| Branch::new(it, Some((from, at)), prefix, is_fetched)))
    }

    fn load(&mut self) -> Result<Option<Tree>> {
        let Some(mut root) = config::read(self.around, &mut self.catalog, ".", &mut self.problems)?
        else {
            return Ok(None);
        };
        self.problems.extend(root.settings.backend().err());
        imply_providers(&mut root);
        let mut tree =
            Tree { branches: vec![Branch::new(Rc::new(root), None, String::new(), false)] };
        let (mut next, mut declarations) = (0, 0);
        while let Some(module) = tree.branches.get(next).map(|it| it.module.clone()) {
            for (_, at) in module.named("module.") {
                let Declared::Call(call) = &module.declarations[at].body else { continue };
                match self.branch(&tree, next, at, call) {
                    Ok(None) => {}
                    Ok(Some(branch)) => {
                        declarations += branch.module.declarations.len() + 1;
                        let place = tree.branches.len();
                        tree.branches[next].children.insert(at, place);
                        tree.branches.push(branch);
                    }
                    Err(problem) => self.problems.push(crate::placed(problem, &call.source_origin)),
                }
                if declarations > MOST_DECLARATIONS {
                    let message = format!(
                        "the modules have more than {MOST_DECLARATIONS} declarations in all"
                    );
                    return Err(Problem::new(message).at(call.source_origin.clone()));
                }
            }
            next += 1;
        }
        Ok(Some(tree))
    }
}

/// Gives the root an empty block for each provider that has none.
fn imply_providers(root: &mut Module) {
    for (name, provider) in providers::ALL {
        let declared = format!("provider.{name}");
        if root.provider(name, None).is_none() && root.find(&declared).is_none() {
            let block = ProviderBlock {
                provider: *provider,
                schema: provider.schema(),
                arguments: Arguments::default(),
            };
            root.declare(&declared, Default::default(), Declared::Provider(block));
        }
    }
}

impl Tree {
    pub fn load(around: &Surroundings) -> Result<Self, Vec<Problem>> {
        let mut loader = Loader {
            around,
            catalog: Catalog::default(),
            modules: HashMap::new(),
            problems: Vec::new(),
        };
        let loaded = loader.load();
        let mut problems = loader.problems;
        let mut tree = loaded.map_err(|problem| problems.push(problem)).ok().flatten();
        if let Some(tree) = &mut tree {
            tree.check_requirements(&mut problems);
            tree.link(around, &mut problems);
            problems.extend(cycles::find(tree));
        }
        // A provider is refused once, however many resources it has.
        let mut seen = HashSet::new();
        problems.retain(|it| {
            let place = it.origin.as_ref().filter(|_| !it.message.starts_with("the provider "));
            seen.insert((it.message.clone(), place.map(ToString::to_string)))
        });
        tree.filter(|_| problems.is_empty()).ok_or(problems)
    }

    pub fn root(&self) -> &Module {
        &self.branches[0].module
    }

    /// A branch, and then those that call it.
    fn lineage(&self, branch: usize) -> impl Iterator<Item = &Branch> {
        std::iter::successors(self.branches.get(branch), |it| self.branches.get(it.caller?.0))
    }

    /// Each resource block, with its address.
    pub fn resources(&self) -> impl Iterator<Item = (String, &Module, &config::Resource)> {
        self.branches.iter().flat_map(|Branch { module, prefix, .. }| {
            module.declarations.iter().filter_map(move |it| match &it.body {
                Declared::Resource(resource) => {
                    Some((format!("{prefix}{}", it.name), &**module, resource))
                }
                _ => None,
            })
        })
    }

    /// A provider that is not built in is of use only if plugins claim its resources.
    fn check_requirements(&self, problems: &mut Vec<Problem>) {
        let claimed = self.resources().filter(|it| it.2.is_claimed);
        let claimed = HashSet::<&str>::from_iter(
            claimed.map(|(_, module, it)| module.settings.address_of(&it.provider)),
        );
        for (address, origin) in
            self.branches.iter().flat_map(|it| it.module.settings.required.values())
        {
            if Catalog::provider(address).is_none() && !claimed.contains(address.as_str()) {
                problems.push(Catalog::unsupported(address).at(origin.clone()));
            }
        }
    }

    /// The blocks that have a say in the deletion of their former instances.
    pub fn protected(&self) -> Vec<String> {
        let has_say = |it: &config::Resource| {
            it.lifecycle.prevent_destroy || it.provisioners.iter().any(|it| it.on_destroy)
        };
        self.resources().filter(|it| has_say(it.2)).map(|it| it.0).collect()
    }

    /// What `removed` blocks let go of without destroying it.
    pub fn released(&self) -> Vec<String> {
        let of_branch = |Branch { module, prefix, .. }: &Branch| {
            Vec::from_iter(
                module.removals.iter().filter(|it| !it.1).map(|it| format!("{prefix}{}", it.0)),
            )
        };
        self.branches.iter().flat_map(of_branch).collect()
    }
}
