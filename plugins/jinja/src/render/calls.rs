//! Calling macros, methods and Salt's functions.

use std::rc::Rc;

use super::scope::Frame;
use super::{Kind, Render};
use crate::args::{Given, blame};
use crate::syntax::{Argument, Expression, Macro, Term};
use crate::{Args, Dict, Problem, Rendered, Result, Value, limits, methods};

impl Render<'_> {
    pub(super) fn arguments(&self, frame: &Frame, arguments: &[Argument]) -> Result<Args> {
        let mut args = Args::default();
        for argument in arguments {
            match argument {
                Argument::Positional(value) => args.positional.push(self.evaluate(frame, value)?),
                Argument::Named(name, value) => {
                    args.named.push((name.clone(), self.evaluate(frame, value)?));
                }
                Argument::Items(items) => {
                    args.positional.extend(self.evaluate(frame, items)?.iterate()?);
                }
                Argument::Entries(entries) => {
                    for (name, value) in self.evaluate(frame, entries)?.dict()?.entries() {
                        limits::spend(1)?;
                        args.named.push((name.str()?.into(), value));
                    }
                }
            }
        }
        Ok(args)
    }

    /// What is about to be called. The host is not asked whether it has a function: it can say
    /// best why it has not.
    pub(super) fn callee(&self, frame: &Frame, callee: &Expression) -> Result<Value> {
        match &*callee.term {
            Term::Item(owner, key) => {
                let (owner, key) = (self.evaluate(frame, owner)?, self.evaluate(frame, key)?);
                match (owner.as_object(), &key) {
                    (Some(Kind::Salt), Value::Str(name)) => {
                        Ok(Kind::SaltFunction(name.clone()).into())
                    }
                    _ => self.item(&owner, &key),
                }
            }
            Term::Attribute(owner, name) => {
                let owner = self.evaluate(frame, owner)?;
                match owner.as_object() {
                    Some(Kind::SaltModule(module)) => {
                        Ok(Kind::SaltFunction(format!("{module}.{name}").into()).into())
                    }
                    _ => self.attribute(&owner, name),
                }
            }
            _ => self.evaluate(frame, callee),
        }
    }

    pub(crate) fn call(&self, callee: &Value, args: Args) -> Result<Value> {
        match callee.as_object() {
            Some(Kind::Macro(definition, home)) => self.call_macro(definition, home, args),
            Some(Kind::Method(owner, name)) => self.call_method(owner, name, args),
            Some(Kind::Global(function)) => function(args),
            Some(Kind::SaltFunction(name)) => self.call_host(name, args),
            Some(Kind::Loop(state)) => state.recurse(self, args),
            Some(Kind::Joiner(separator, is_used)) => args
                .none()
                .map(|()| if is_used.replace(true) { separator.clone() } else { "".into() }),
            Some(Kind::Block(frame, name, generation)) => {
                let mut output = Rendered::default();
                args.none().and_then(|()| self.block(frame, name, *generation, &mut output))?;
                Ok(output.text.into())
            }
            _ => Err(callee.is_not("something to call")),
        }
    }

    fn call_host(&self, name: &str, mut args: Args) -> Result<Value> {
        for value in args.positional.iter_mut().chain(args.named.iter_mut().map(|it| &mut it.1)) {
            if let Some((_, items)) = value.as_view() {
                *value = items.to_vec().into();
            }
        }
        self.host.call(name, args)
    }

    fn call_method(&self, owner: &Value, name: &str, args: Args) -> Result<Value> {
        let outcome = match (owner.as_object(), name) {
            (Some(Kind::Loop(state)), "cycle") => state.cycle(args),
            (Some(Kind::Loop(state)), _) => state.changed(args),
            (Some(Kind::Cycler(items, position)), _) => args.none().map(|()| {
                let next = (position.get() + 1) % items.len().max(1);
                let item = items.get(position.replace(if name == "next" { next } else { 0 }));
                item.filter(|_| name == "next").into()
            }),
            (Some(Kind::Salt), _) => args.take(["key", "default"]).and_then(|[key, default]| {
                let function = self.item(owner, key.required()?)?;
                Ok(if function.is_undefined() { default.into() } else { function })
            }),
            _ => methods::call(owner, name, args),
        };
        outcome.map_err(|problem| blame(name, problem))
    }

    fn call_macro(&self, definition: &Rc<Macro>, home: &Frame, args: Args) -> Result<Value> {
        let _level = limits::descend()?;
        let frame = home.inner();
        self.bind(definition, &frame, args).map_err(|problem| blame(&definition.name, problem))?;
        let mut output = Rendered::default();
        self.run(&frame, &definition.body, &mut output)?;
        Ok(output.text.into())
    }

    fn bind(&self, definition: &Macro, frame: &Frame, mut args: Args) -> Result<()> {
        let Macro { parameters, mentions, .. } = definition;
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        for (name, default) in parameters {
            let value = match (positional.next().or_else(|| args.take_named(name)), default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.evaluate(frame, default)?,
                (None, None) => self.undefined(format_args!("the argument `{name}` was not given")),
            };
            frame.scope.set(name, value);
        }
        if mentions.caller {
            let absent = || self.undefined(format_args!("there is no `caller`: use `call`"));
            frame.scope.set(&"caller".into(), args.take_named("caller").unwrap_or_else(absent));
        }
        if mentions.varargs {
            frame.scope.set(&"varargs".into(), Value::tuple(positional.as_slice()));
        } else if positional.len() > 0 {
            fail!("too many arguments: it takes {}", parameters.len());
        }
        if mentions.kwargs {
            frame.scope.set(&"kwargs".into(), Dict::from_iter(args.named).into());
        } else if let Some((name, _)) = args.named.first() {
            let problem = Problem::new(format!("the argument `{name}` is unknown or given twice"));
            return Err(problem.suggest(name, parameters.iter().map(|it| &*it.0)));
        }
        Ok(())
    }
}
