//! One template within another: `include`, `import` and `extends`.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::scope::{Frame, Scope};
use super::{Kind, Module, Render};
use crate::paths::{folder_of, normalize, template_variables};
use crate::syntax::{Binding, Block, Name, Template};
use crate::{Problem, Rendered, Result, Value, limits};

pub(super) struct Loaded {
    template: Rc<Template>,
    /// Without context a template runs once, and all its importers share what it made.
    module: OnceCell<Value>,
}

/// A template, and those that it extends.
pub(crate) struct Page {
    top: Rc<Scope>,
    /// Those of a template come before those of its parent.
    blocks: RefCell<Vec<Rc<Block>>>,
    /// The parent that is still to run.
    parent: RefCell<Option<Rc<Template>>>,
}

impl Page {
    pub(super) fn block(&self, name: &str, generation: usize) -> Option<Rc<Block>> {
        self.blocks.borrow().iter().filter(|block| &*block.name == name).nth(generation).cloned()
    }

    fn is_extending(&self) -> bool {
        self.parent.borrow().is_some()
    }
}

fn not_found(names: &Value) -> Problem {
    Problem::new(format!("there is no template `{names}`"))
}

impl Render<'_> {
    pub(super) fn template(
        &self,
        template: &Rc<Template>,
        scope: &Rc<Scope>,
        output: &mut Rendered,
    ) -> Result<()> {
        let blocks = RefCell::new(template.blocks.clone());
        let page = Page { top: scope.clone(), blocks, parent: RefCell::new(None) };
        let frame = Frame { scope: scope.clone(), file: template.file.clone(), page: page.into() };
        self.generation(&frame, template, output)
    }

    fn generation(&self, frame: &Frame, template: &Template, output: &mut Rendered) -> Result<()> {
        let mut unseen = Rendered::default();
        for statement in template.body.chunks(1) {
            let output = if frame.page.is_extending() { &mut unseen } else { &mut *output };
            self.run(frame, statement, output)?;
        }
        let Some(parent) = frame.page.parent.take() else { return Ok(()) };
        let _level = limits::descend().map_err(|problem| frame.locate(1, problem))?;
        self.generation(&Frame { file: parent.file.clone(), ..frame.clone() }, &parent, output)
    }

    fn load(&self, name: &Value) -> Result<Option<Rc<Loaded>>> {
        let name = name.as_str().ok_or_else(|| name.is_not("the name of a template"))?;
        if let Some(loaded) = self.loaded.borrow().get(name) {
            return Ok(Some(loaded.clone()));
        }
        let is_relative = matches!(name.split('/').next(), Some("." | ".."));
        let here = self.location.borrow().as_ref().unwrap_or(self.variables).get("tpldir");
        let here = here.as_ref().and_then(Value::as_str).unwrap_or(".");
        let path = normalize(&if is_relative { format!("{here}/{name}") } else { name.into() });
        if path.split('/').next() == Some("..") {
            fail!("the template `{name}` is outside the file root");
        }
        let Some(source) = self.host.load(&path)? else { return Ok(None) };
        let folder = if is_relative { here } else { folder_of(name) };
        self.location.replace(Some(template_variables(name, folder)));
        let template = self.engine.compile(&source, self.options, false)?;
        let loaded = Rc::new(Loaded { template, module: OnceCell::new() });
        self.loaded.borrow_mut().insert(name.into(), loaded.clone());
        Ok(Some(loaded))
    }

    /// The scope of a template that gets no context.
    fn bare_scope(&self) -> Result<Rc<Scope>> {
        let scope = Scope::new(None);
        for (name, value) in self.location.borrow().iter().flat_map(|it| it.entries()) {
            scope.set(&name.text()?, value);
        }
        Ok(scope)
    }

    fn module(&self, template: &Rc<Template>, context: Rc<Scope>) -> Result<Value> {
        let (exports, mut body) = (Scope::new(Some(context)), Rendered::default());
        self.enclose(&exports)?;
        self.template(template, &exports, &mut body)?;
        Ok(Kind::Module(Module { exports, body }).into())
    }

    fn shared_module(&self, loaded: &Loaded) -> Result<Value> {
        if let Some(module) = loaded.module.get() {
            return Ok(module.clone());
        }
        let module = self.module(&loaded.template, self.bare_scope()?)?;
        Ok(loaded.module.get_or_init(|| module).clone())
    }

    pub(super) fn include(
        &self,
        frame: &Frame,
        names: &Value,
        has_context: bool,
        is_optional: bool,
        output: &mut Rendered,
    ) -> Result<()> {
        let _level = limits::descend()?;
        let choices = names.as_items().unwrap_or_else(|| vec![names.clone()]);
        let Some(loaded) = choices.iter().find_map(|name| self.load(name).transpose()) else {
            return if is_optional { Ok(()) } else { Err(not_found(names)) };
        };
        let context = if has_context { frame.scope.clone() } else { self.bare_scope()? };
        self.template(&loaded?.template, &Scope::new(Some(context)), output)
    }

    pub(super) fn import(
        &self,
        frame: &Frame,
        name: &Value,
        has_context: bool,
        binding: &Binding,
    ) -> Result<()> {
        let _level = limits::descend()?;
        let loaded = self.load(name)?.ok_or_else(|| not_found(name))?;
        let module = match has_context {
            true => self.module(&loaded.template, frame.scope.snapshot()?)?,
            false => self.shared_module(&loaded)?,
        };
        match binding {
            Binding::Module(alias, None) => frame.scope.set(alias, module),
            Binding::Module(alias, Some(loader)) => {
                frame.scope.set(alias, self.filter(frame, loader, module)?);
            }
            Binding::Names(names) => {
                for (export, alias) in names {
                    let absent =
                        || self.undefined(format_args!("`{name}` does not set `{export}`"));
                    frame
                        .scope
                        .set(alias, self.only_attribute(&module, export)?.unwrap_or_else(absent));
                }
            }
        }
        Ok(())
    }

    pub(super) fn extend(&self, frame: &Frame, name: &Value) -> Result<()> {
        let parent = self.load(name)?.ok_or_else(|| not_found(name))?.template.clone();
        frame.page.blocks.borrow_mut().extend(parent.blocks.iter().cloned());
        match frame.page.parent.replace(Some(parent)) {
            Some(_) => fail!("a template can extend only one other"),
            None => Ok(()),
        }
    }

    /// A `block` tag, which is only a definition in a template that extends another.
    pub(super) fn place_block(
        &self,
        frame: &Frame,
        block: &Block,
        output: &mut Rendered,
    ) -> Result<()> {
        if frame.page.is_extending() {
            return Ok(());
        }
        if block.is_required && frame.page.block(&block.name, 1).is_none() {
            fail!("no template fills the required block `{}`", block.name);
        }
        let scope = if block.is_scoped { &frame.scope } else { &frame.page.top };
        self.block(&Frame { scope: scope.clone(), ..frame.clone() }, &block.name, 0, output)
    }

    pub(super) fn block(
        &self,
        outside: &Frame,
        name: &Name,
        generation: usize,
        output: &mut Rendered,
    ) -> Result<()> {
        let _level = limits::descend()?;
        let Some(block) = outside.page.block(name, generation) else {
            fail!("there is no parent block `{name}`");
        };
        let frame = Frame { file: block.file.clone(), ..outside.inner() };
        let parent = Kind::Block(self.keep(outside)?, name.clone(), generation + 1);
        frame.scope.set(&"super".into(), parent.into());
        self.run(&frame, &block.body, output).map(drop)
    }
}
