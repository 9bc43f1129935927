//! Running a template.

mod calls;
mod expressions;
mod globals;
mod loops;
mod objects;
mod scope;
mod statements;
mod templates;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

pub use objects::Object;
pub(crate) use objects::{Kind, Module, View};
use scope::Scope;
use templates::Loaded;

use crate::syntax::Template;
use crate::{Dict, Engine, Host, Options, Rendered, Result};

/// One render, with all the templates that it brings in.
pub(crate) struct Render<'a> {
    pub engine: &'a Engine,
    pub host: &'a dyn Host,
    variables: &'a Dict,
    options: Options,
    /// `tpldir` and its kin. Salt moves them to each template that it loads, and never back.
    location: RefCell<Option<Dict>>,
    loaded: RefCell<HashMap<Rc<str>, Rc<Loaded>>>,
    /// The scopes that may hold a macro which holds them.
    enclosed: RefCell<Vec<Rc<Scope>>>,
}

pub(crate) fn render(
    engine: &Engine,
    host: &dyn Host,
    template: &Rc<Template>,
    variables: &Dict,
) -> Result<Rendered> {
    let (location, loaded, enclosed) = Default::default();
    let options = template.options;
    let render = Render { engine, host, variables, options, location, loaded, enclosed };
    let mut output = Rendered::default();
    output.held = options.holds_values.then(Default::default);
    let outcome = render.template(template, &Scope::new(None), &mut output);
    render.enclosed.borrow().iter().for_each(|scope| scope.clear());
    outcome.map(|()| output)
}
