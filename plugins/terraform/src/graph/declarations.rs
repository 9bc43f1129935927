//! The values of variables, locals, outputs, checks and providers.

use std::rc::Rc;

use saltern_hcl::{Type, Value};
use saltern_sdk::protocol::generator::Output as Announced;
use saltern_sdk::protocol::{Origin, Resource};
use saltern_sdk::{Problem, Result};

use super::conditions::judge;
use super::order::Role;
use super::{Graph, Place, State};
use crate::config::{Condition, Declared, Output, ProviderBlock, Variable};
use crate::providers::Configuration;

impl Graph {
    /// All that `place` needs is current. The first time, this may add resources to the round.
    pub(super) fn evaluate(&mut self, place: Place, is_first: bool) -> Result<State> {
        let module = self.branch(place.module).module.clone();
        let nothing = Value::null(Type::Any);
        let (value, is_open) = match &module.declarations[place.at].body {
            Declared::Variable(variable) => self.variable(place, variable)?,
            Declared::Local(value) => (value.evaluate(&self.names(place.module))?, false),
            Declared::Output(output) if place.module == 0 => {
                return self.root_output(place, output, is_first);
            }
            Declared::Output(output) => self.output(place, output)?,
            Declared::Check(assertions) => (nothing, self.assert(place, assertions)?),
            Declared::Repetition(repetition, _) => return self.repeat(place, repetition, is_first),
            Declared::Resource(block) if is_first => return self.instantiate(place, block),
            Declared::Resource(_) => return self.resource_value(place).map(State::Open),
            Declared::Call(_) => (self.module_value(place)?, false),
            Declared::Provider(block) => (self.configure(place, block, is_first)?, false),
            Declared::Import(import) => (self.import(place, import).map(|()| nothing)?, false),
            Declared::Faulty => (nothing, false),
        };
        if is_open && is_first {
            self.join_at(place, "'s conditions", true);
        }
        Ok(if is_open { State::Open(value) } else { State::of(value) })
    }

    /// What the operator or the call gives a variable, and where that was written.
    fn given(&self, place: Place, name: &str) -> Result<(Option<Value>, Origin)> {
        let instance = &self.modules[place.module];
        let (Some(call), Some((_, block))) = (instance.call, self.tree.call_of(instance.branch))
        else {
            let given = self
                .inputs
                .as_ref()
                .map_or(Some(Value::unknown(Type::Any)), |it| it.get(&place.at).cloned());
            return Ok((given, self.origin(place)));
        };
        let Some(argument) = block.arguments.iter().find(|it| it.name == name) else {
            return Ok((None, self.origin(call)));
        };
        let names = self.names(call.module);
        Ok((
            Some(argument.value.evaluate(&names.instance(call.at, &instance.key)?)?),
            argument.origin.clone(),
        ))
    }

    /// Its value, and whether a validation is still open.
    fn variable(&self, place: Place, variable: &Variable) -> Result<(Value, bool)> {
        let name = self.declaration(place).name.strip_prefix("var.").unwrap_or_default();
        let (given, origin) = self.given(place, name)?;
        let invalid = format!("the value of `{}` is not valid", self.address(place));
        let unfit = |why: &str| Problem::new(format!("{invalid}: {why}")).at(origin.clone());
        let given = given
            .filter(|it| variable.is_nullable || !it.is_null())
            .or_else(|| variable.default.clone());
        let given =
            given.ok_or_else(|| unfit("it cannot be null"))?.sensitive_if(variable.is_sensitive);
        let ty = variable.ty.as_ref().unwrap_or(&Type::Any);
        let value = given.convert(ty).map_err(|why| unfit(&why.message))?;
        let mut names = self.names(place.module);
        names.own = Some((place.at, value.clone()));
        let is_open = judge(&variable.validations, &names, &invalid)?.enforce()?;
        Ok(match self.is_checking() {
            true => (Value::unknown(ty.plain()).sensitive_if(variable.is_sensitive), false),
            false => (value, is_open),
        })
    }

    fn output(&self, place: Place, output: &Output) -> Result<(Value, bool)> {
        let names = self.names(place.module);
        let verdict = judge(&output.preconditions, &names, "a precondition failed")?;
        let is_open = !self.is_checking() && verdict.enforce()?;
        Ok((output.value.evaluate(&names)?.sensitive_if(output.is_sensitive), is_open))
    }

    fn root_output(&mut self, place: Place, output: &Output, is_first: bool) -> Result<State> {
        let (value, is_open) = self.output(place, output)?;
        // The author of a module cannot know that an outer stack gives it a secret.
        let is_authors =
            || self.inputs.iter().flat_map(|it| it.values()).all(|it| !it.has_sensitive());
        let name =
            self.declaration(place).name.strip_prefix("output.").unwrap_or_default().to_owned();
        if value.has_sensitive() && !output.is_sensitive && !self.is_checking() && is_authors() {
            return Err(Problem::new(format!("the output `{name}` holds a sensitive value"))
                .hint("say `sensitive = true`, or use `nonsensitive`"));
        }
        if is_first {
            let needs = self.sources(place).iter().map(ToString::to_string).collect();
            self.round.outputs.push(Announced { name, needs, origin: self.origin(place) });
        }
        Ok(if is_open { State::Open(value) } else { State::of(value) })
    }

    /// Whether one of them is still open.
    fn assert(&self, place: Place, assertions: &[Condition]) -> Result<bool> {
        let failure = format!("`{}` failed", self.address(place));
        match judge(assertions, &self.names(place.module), &failure) {
            verdict if self.is_checking() => verdict.map(|_| false),
            Ok(verdict) if verdict.is_open => Ok(true),
            verdict => {
                let broken = verdict.map_or_else(|problem| vec![problem], |it| it.broken);
                broken.into_iter().for_each(|problem| self.around.warn(problem));
                Ok(false)
            }
        }
    }

    fn configure(&mut self, place: Place, block: &ProviderBlock, is_first: bool) -> Result<Value> {
        let arguments = block.arguments.evaluate(&block.schema, &self.names(place.module))?;
        let upstream = match &self.slot(place).configuration {
            Some(former) => former.upstream.clone(),
            None => Vec::from_iter(
                self.sources(place)
                    .iter()
                    .map(|id| (id.to_string(), self.emitted[id].kind.clone())),
            ),
        };
        let configuration = Configuration {
            address: self.address(place),
            arguments: arguments.clone(),
            blocks: block.arguments.block_names(),
            upstream,
        };
        self.slot_mut(place).configuration = Some(Rc::new(configuration));
        if is_first
            && !self.is_checking()
            && let Some(helper) = self.helper(place)?
        {
            let anchors = std::mem::take(&mut self.slot_mut(place).anchors);
            self.slot_mut(place).anchors = vec![self.emit(helper, &anchors, Role::Helper(place))];
        }
        Ok(arguments)
    }

    pub(super) fn helper(&self, place: Place) -> Result<Option<Resource>> {
        let (Declared::Provider(block), Some(configuration)) =
            (&self.declaration(place).body, &self.slot(place).configuration)
        else {
            return Ok(None);
        };
        let helper = block.provider.helper(configuration, self.around(place.module));
        Ok(helper.map_err(|it| block.arguments.blame(it))?.map(|mut helper| {
            helper.handling.silent = true;
            helper.handling.rechecks |= configuration.arguments.has_unknown();
            Resource { id: configuration.address.clone(), ..helper }.at(self.origin(place))
        }))
    }

    /// The configuration of a provider in the module with this address, if that can be had now.
    pub fn configuration(
        &mut self,
        module: &str,
        name: &str,
        alias: Option<&str>,
    ) -> Option<Rc<Configuration>> {
        let module = self.modules.iter().position(|it| it.address.to_string() == module)?;
        let place = Place { module, at: self.branch(module).module.provider(name, alias)? };
        self.ensure(place);
        self.slot(place).configuration.clone()
    }
}
