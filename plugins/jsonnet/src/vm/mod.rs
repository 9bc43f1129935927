//! Evaluates Jsonnet with `rsjsonnet-lang`.
//!
//! That library spells numbers as Rust does, and has no hook for it. `jsonnet` gives 17 digits, which
//! end up in ConfigMaps and their hashes. So [`rewrite`] sends each `+` and `%` of a file to
//! `prelude.libsonnet`, which also stands in for the functions of `std` that make text.

mod errors;
mod format;
mod loader;
mod numbers;
mod rewrite;
mod values;

use rsjsonnet_lang::arena::Arena;
use rsjsonnet_lang::program::{Program, Thunk};
use saltern_sdk::prelude::*;

use loader::{Loader, Place};
pub use numbers::with_exponent;

/// `jsonnet` allows 500. The prelude's calls count here too, and the frames are on the heap.
const MAX_FRAMES: usize = 5_000;

/// An external variable or a top-level argument.
#[derive(Clone)]
pub enum Variable {
    Data(Value),
    Code(String),
}

/// A function for `std.native`.
pub struct Native {
    pub name: &'static str,
    pub params: &'static [&'static str],
    pub run: fn(&Source, &[Value]) -> Result<Value>,
}

/// What a tool adds to the language.
pub struct Dialect {
    pub natives: &'static [Native],
    /// The code that an import from a folder stands for, if it does not name a file.
    pub generate: fn(&Source, &str, &str) -> Result<Option<String>>,
}

impl Dialect {
    pub const PLAIN: Self = Self { natives: &[], generate: |_, _, _| Ok(None) };
}

/// After an error it is of no more use, as the values that were being worked out stay so.
pub struct Vm<'p> {
    program: Program<'p>,
    loader: Loader<'p>,
}

impl<'p> Vm<'p> {
    /// Of the `libraries`, the last wins.
    pub fn new(
        arena: &'p Arena,
        source: &'p Source,
        libraries: Vec<String>,
        dialect: Dialect,
    ) -> Result<Self> {
        let mut program = Program::new(arena);
        program.set_max_stack(MAX_FRAMES);
        let loader = Loader::new(&mut program, source, libraries, dialect)?;
        Ok(Self { program, loader })
    }

    /// Each name may be set once.
    pub fn set_external(&mut self, name: &str, variable: &Variable) -> Result<()> {
        let thunk = self.variable(name, variable)?;
        self.program.add_ext_var(self.program.intern_str(name), &thunk);
        Ok(())
    }

    /// A file's value. If that is a function, it is called with the `arguments`.
    pub fn evaluate_file(&mut self, file: &str, arguments: &[(&str, &Variable)]) -> Result<Value> {
        let missing = || Problem::new(format!("there is no file `{file}`"));
        let top = self.loader.file(&mut self.program, file)?.ok_or_else(missing)?;
        self.evaluate(top, Origin::new(file, 0), arguments)
    }

    /// The value of code that starts at `origin`, in another kind of file.
    pub fn evaluate_code(&mut self, code: &str, origin: Origin) -> Result<Value> {
        let top = self.loader.code(&mut self.program, code, Place::at(&origin))?;
        self.evaluate(top, origin, &[])
    }

    fn variable(&mut self, name: &str, variable: &Variable) -> Result<Thunk<'p>> {
        match variable {
            Variable::Data(data) => {
                let value = values::from_json(&mut self.program, data);
                Ok(self.program.value_to_thunk(&value))
            }
            Variable::Code(code) => {
                let origin = Origin::new(format!("<the code of {}>", name.replace('/', " ")), 1);
                self.loader.code(&mut self.program, code, Place::at(&origin))
            }
        }
    }

    fn evaluate(
        &mut self,
        top: Thunk<'p>,
        origin: Origin,
        arguments: &[(&str, &Variable)],
    ) -> Result<Value> {
        let names = Vec::from_iter(arguments.iter().map(|(name, _)| *name));
        let caller = self.loader.caller(&mut self.program, &names)?;
        let mut thunks = vec![top];
        for (name, variable) in arguments {
            thunks.push(self.variable(name, variable)?);
        }
        let value = self.program.eval_call(&caller, &thunks, &[], &mut self.loader);
        let value = value.map_err(|error| self.loader.explain(&self.program, error));
        value.and_then(|it| values::to_json(&it)).map_err(|problem| match problem.origin {
            Some(_) => problem,
            None => problem.at(origin),
        })
    }
}
