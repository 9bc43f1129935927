//! Reads the blocks at the top of a file, but for `terraform`, `resource` and `data`.

use saltern_hcl::{Block, Type, Value};
use saltern_sdk::{Problem, Result};

use super::arguments::labels;
use super::fields::{Fields, provider_name, text};
use super::files::Layered;
use super::{
    Arguments, Call, Catalog, Declared, Import, Module, Move, Output, ProviderBlock, Repetition,
    Variable,
};
use crate::address::{Address, Key};
use crate::surroundings::Surroundings;

/// The arguments of a `module` block that are not variables.
const RESERVED: [&str; 7] =
    ["source", "version", "providers", "count", "for_each", "lifecycle", "depends_on"];

pub struct Reader<'a> {
    pub around: &'a Surroundings,
    pub catalog: &'a mut Catalog,
    pub module: Module,
    pub problems: &'a mut Vec<Problem>,
    /// The source addresses of the providers for whose resources plugins stand in.
    pub claimed: Vec<String>,
}

pub fn check_labels(name: &str) -> Option<usize> {
    [("assert", 0), ("data", 2)].into_iter().find(|it| it.0 == name).map(|it| it.1)
}

impl Layered {
    fn fields(&self, nested: &str) -> Result<Fields> {
        Fields::merged(&self.layers, &self.block.origin, &|name| (name == nested).then_some(0))
    }
}

/// The `lifecycle` blocks of a block and its overrides, as one.
pub fn lifecycle(fields: &mut Fields) -> Result<Fields> {
    let layers = Vec::from_iter(fields.blocks("lifecycle").into_iter().map(|it| it.body));
    Fields::merged(&layers, &fields.origin, &|name| {
        ["precondition", "postcondition"].contains(&name).then_some(0)
    })
}

impl Reader<'_> {
    pub fn named(&mut self, layered: &Layered) {
        let read = match layered.block.kind.as_str() {
            "variable" => variable(layered),
            "output" => output(layered),
            "check" => check(layered),
            "module" => self.call(layered),
            "provider" => self.provider(layered),
            _ => self.resource(layered),
        };
        let origin = layered.block.origin.clone();
        let declared = read.unwrap_or_else(|problem| {
            self.problems.push(crate::placed(problem, &origin));
            Declared::Faulty
        });
        self.module.declare(&layered.name, origin, declared);
    }

    pub fn unnamed(&mut self, block: &Block) -> Result<()> {
        match block.kind.as_str() {
            "terraform" => self.module.settings.read(block),
            "moved" => self.moved(block),
            "removed" => self.removed(block),
            "import" => self.import(block),
            "ephemeral" => {
                Err(Problem::new("ephemeral resources are not supported").at(block.origin.clone()))
            }
            other => Err(Problem::new(format!("there is no block `{other}`"))),
        }
    }

    /// Declares how often the block is repeated. The block itself must be declared next.
    pub fn repetition(
        &mut self,
        name: &str,
        fields: &mut Fields,
        lifecycle: &mut Fields,
    ) -> Result<()> {
        let repetition =
            match (fields.take("count"), fields.take("for_each"), lifecycle.take("enabled")) {
                (None, None, None) => Repetition::One,
                (Some(count), None, None) => Repetition::Count(count),
                (None, Some(for_each), None) => Repetition::ForEach(for_each),
                (None, None, Some(enabled)) => Repetition::Enabled(enabled),
                _ => {
                    return Err(Problem::new(
                        "only one of `count`, `for_each` and `enabled` can be set",
                    ));
                }
            };
        let declared = Declared::Repetition(repetition, fields.depends_on()?);
        self.module.declare(name, fields.origin.clone(), declared);
        Ok(())
    }

    fn call(&mut self, layered: &Layered) -> Result<Declared> {
        let mut fields = layered.fields("lifecycle")?;
        let mut lifecycle = lifecycle(&mut fields)?;
        self.repetition(&layered.name, &mut fields, &mut lifecycle)?;
        lifecycle.finish()?;
        let written = fields.require("source")?;
        let (source, source_origin) = (text("source", &written)?, written.origin());
        if let Some(version) =
            fields.take("version").filter(|_| source.starts_with('.') || source.contains(':'))
        {
            return Err(
                Problem::new("only a module from a registry has a `version`").at(version.origin())
            );
        }
        let mut providers = Vec::new();
        if let Some(map) = fields.take("providers") {
            let not_a_map = || Problem::new("`providers` must be a map in braces").at(map.origin());
            for (inner, outer) in map.as_map().ok_or_else(not_a_map)? {
                providers.push((provider_name(&inner)?, provider_name(&outer)?, outer.origin()));
            }
        }
        let arguments = std::mem::take(&mut fields.content.attributes);
        fields
            .finish()
            .map(|()| Declared::Call(Call { source, source_origin, arguments, providers }))
    }

    fn provider(&mut self, layered: &Layered) -> Result<Declared> {
        let address = self.module.settings.address_of(&layered.block.labels[0]);
        let provider = Catalog::provider(address);
        let schema = provider.map(|it| it.schema()).unwrap_or_default();
        let mut fields =
            Fields::merged(&layered.layers, &layered.block.origin, &|name| labels(&schema, name))?;
        fields.text("alias")?;
        fields.text("version")?;
        fields.refuse(&["for_each"])?;
        let Some(provider) = provider else {
            if !self.claimed.iter().any(|it| it == address) {
                return Err(Catalog::unsupported(address));
            }
            let settings =
                "the plugin that stands in for this provider has its settings in Saltern's config";
            return fields
                .finish()
                .map(|()| Declared::Check(Vec::new()))
                .map_err(|it| it.hint(settings));
        };
        let arguments = Arguments::check(fields.content, &fields.origin, &schema, self.problems);
        Ok(Declared::Provider(ProviderBlock { provider, schema, arguments }))
    }

    fn moved(&mut self, block: &Block) -> Result<()> {
        let mut fields = Fields::of(block, &[])?;
        let (from, to) = (
            Address::written(&fields.require("from")?)?,
            Address::written(&fields.require("to")?)?,
        );
        let is_module = |address: &Address| address.0.last().is_some_and(|it| it.is_module());
        if is_module(&from) != is_module(&to) || from == to {
            let message = "`from` and `to` must be two resources, or two modules";
            return Err(Problem::new(message).at(fields.origin));
        }
        let origin = block.origin.clone();
        self.module.moves.entry(to.0[0].name.clone()).or_default().push(Move { from, to, origin });
        fields.finish()
    }

    fn removed(&mut self, block: &Block) -> Result<()> {
        let labels = |name: &str| {
            [("lifecycle", 0), ("provisioner", 1)].iter().find(|it| it.0 == name).map(|it| it.1)
        };
        let mut fields = Fields::merged(std::slice::from_ref(&block.body), &block.origin, &labels)?;
        let from = Address::written(&fields.require("from")?)?;
        if from.0.iter().any(|it| it.key != Key::None) {
            return Err(Problem::new("`removed` names all instances, so `from` has no key")
                .at(fields.origin));
        }
        let mut lifecycle = lifecycle(&mut fields)?;
        self.module.removals.push((
            from,
            lifecycle.flag("destroy")? == Some(true),
            block.origin.clone(),
        ));
        fields.refuse(&["provisioner", "connection"])?;
        lifecycle.finish().and(fields.finish())
    }

    fn import(&mut self, block: &Block) -> Result<()> {
        let mut fields = Fields::of(block, &[])?;
        let written = fields.require("to")?;
        let to = written.as_path().ok_or_else(|| {
            Problem::new("expected the address of a resource").at(written.origin())
        })?;
        // The resource's own `provider` says the same, or else OpenTofu refuses it.
        fields.take("provider").as_ref().map(provider_name).transpose()?;
        fields.refuse(&["identity"])?;
        let import = Import { to, id: fields.require("id")?, for_each: fields.take("for_each") };
        self.module.declare(
            &format!("import of {}", written.source()),
            block.origin.clone(),
            Declared::Import(import),
        );
        fields.finish()
    }

    /// Checks what depends on all the blocks.
    pub fn finish(self) -> Module {
        let module = self.module;
        let moved = module
            .moves
            .values()
            .flatten()
            .filter(|it| it.to.0.iter().all(|it| it.key == Key::None));
        let moved = moved.map(|it| (&it.from, &it.origin, "moved"));
        let removed = module.removals.iter().map(|(from, _, origin)| (from, origin, "removed"));
        for (from, origin, how) in moved.chain(removed) {
            let is_inside = |it: &Move| it.to.0.starts_with(&from.0);
            let wraps =
                || module.moves.get(&from.0[0].name).is_some_and(|all| all.iter().any(is_inside));
            if module.index.contains_key(from.to_string().as_str()) && !wraps() {
                self.problems.push(
                    Problem::new(format!("`{from}` is {how}, but still declared"))
                        .at(origin.clone()),
                );
            }
        }
        module
    }
}

fn variable(layered: &Layered) -> Result<Declared> {
    let name = &layered.block.labels[0];
    if RESERVED.contains(&name.as_str()) {
        return Err(Problem::new(format!("`{name}` is reserved, and cannot name a variable")));
    }
    let mut fields = layered.fields("validation")?;
    if fields.flag("ephemeral")? == Some(true) {
        return Err(Problem::new("ephemeral variables are not supported"));
    }
    let ty = fields.take("type").as_ref().map(Type::from_expr).transpose()?;
    let is_nullable = fields.flag("nullable")? != Some(false);
    let default = fields.take("default").map(|expr| {
        let unfit = |why: String| {
            Problem::new(format!("the default does not fit: {why}")).at(expr.origin())
        };
        match expr.constant()?.convert(ty.as_ref().unwrap_or(&Type::Any)) {
            Ok(value) if value.is_null() && !is_nullable => {
                Err(unfit("the variable is not nullable".into()))
            }
            converted => converted.map_err(|why| unfit(why.message)) as Result<Value>,
        }
    });
    let variable = Variable {
        default: default.transpose()?,
        ty,
        description: fields.text("description")?.unwrap_or_default(),
        deprecation: fields.text("deprecated")?,
        is_sensitive: fields.flag("sensitive")? == Some(true),
        is_nullable,
        validations: fields.conditions("validation")?,
    };
    fields.finish().map(|()| Declared::Variable(variable))
}

fn output(layered: &Layered) -> Result<Declared> {
    let mut fields = layered.fields("precondition")?;
    fields.text("description")?;
    if fields.flag("ephemeral")? == Some(true) {
        return Err(Problem::new("ephemeral outputs are not supported"));
    }
    let output = Output {
        value: fields.require("value")?,
        is_sensitive: fields.flag("sensitive")? == Some(true),
        deprecation: fields.text("deprecated")?,
        depends_on: fields.depends_on()?,
        preconditions: fields.conditions("precondition")?,
    };
    fields.finish().map(|()| Declared::Output(output))
}

fn check(layered: &Layered) -> Result<Declared> {
    let mut fields = Fields::merged(&layered.layers, &layered.block.origin, &check_labels)?;
    // They are declared in the module.
    fields.blocks("data");
    let assertions = fields.conditions("assert")?;
    fields.finish().map(|()| Declared::Check(assertions))
}
