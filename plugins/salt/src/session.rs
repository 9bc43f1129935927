//! What one run knows: the config, the grains, the files and the pillar.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use saltern_fleet_protocol::Member;
use saltern_jinja::{Args, Dict, Engine, Value};
use saltern_sdk::protocol::Origin;
use saltern_sdk::protocol::beacon::Event;
use saltern_sdk::{Problem, Result, Source};

use crate::accumulators::Accumulators;
use crate::compile::Problems;
use crate::config::{self, Options};
use crate::data::{Settings, mapping};
use crate::fleet::Supply;
use crate::lower::Schemas;
use crate::render::Scope;
use crate::tree::{Root, Tree};
use crate::{functions, grains, pillar};

/// How the first problem starts when the pillar is at fault, for which Salt has an exit code.
pub const PILLAR_FAILURE: &str = "Pillar failed to render";

/// What one run knows.
pub struct Session {
    pub source: Source,
    pub options: Options,
    /// Salt's `opts`.
    pub config: Dict,
    pub grains: Dict,
    pub states: Tree,
    pub pillar_files: Tree,
    /// What a master has given in place of the pillar's files.
    pub supply: Option<Supply>,
    pub engine: Engine,
    pub schemas: Schemas,
    /// The `pillar=` of the command line.
    pub pillar_override: RefCell<Dict>,
    pillar: RefCell<Option<Dict>>,
    foreign_functions: OnceCell<BTreeSet<String>>,
    /// The exit code of the last function that another plugin answered.
    pub code: Cell<i32>,
    pub warnings: RefCell<Vec<Problem>>,
    /// What `event.send` was given.
    pub events: RefCell<Vec<Event>>,
    /// Texts that make any field which holds one sensitive.
    pub secrets: RefCell<Vec<String>>,
    pub accumulators: Accumulators,
}

impl Session {
    /// Reads the config and the cheap grains. The pillar waits until it is needed.
    pub fn open(source: &Source) -> Result<Rc<Self>> {
        let options = Options::read(source)?;
        let config = config::load(&options)?;
        let grains = grains::load(&config, &options)?;
        Self::with(source, options, config, grains)
    }

    /// A master's, as it is when it renders something for one minion.
    pub fn on_behalf_of(&self, Member { id, facts }: &Member) -> Result<Rc<Self>> {
        let (config, grains) = (self.config.copy(), Value::from(facts));
        let grains = grains.as_dict().cloned().unwrap_or_default();
        // Its key was accepted for this id, whatever it says of itself.
        config.insert("id", id);
        grains.insert("id", id);
        Self::with(&self.source, Options::read(&self.source)?, config, grains)
    }

    fn with(source: &Source, options: Options, config: Dict, grains: Dict) -> Result<Rc<Self>> {
        let supply =
            config::is_served(&config).then(|| Supply::take(source, &config)).transpose()?;
        config.insert("id", config.given("id").or(grains.get("id")));
        config.insert("grains", grains.clone());
        let is_own = |name| options.is_stack && options.values.given(name).is_none();
        let own_root = is_own("file-root").then(|| Root::in_source("."));
        let own_pillar = is_own("pillar-root").then(|| find_pillar(source)).flatten();
        if own_root.is_some() {
            // The stack's own folder comes first, whatever this machine's minion is set up for.
            let is_named = options.values.given("config-dir").is_some();
            let others = crate::data::texts(config.get("fileserver_backend").filter(|_| is_named));
            let others = others.into_iter().filter(|it| it != "roots");
            config.insert(
                "fileserver_backend",
                ["roots".into()].into_iter().chain(others).collect::<Value>(),
            );
        }
        let session = Self {
            source: source.clone(),
            states: Tree::new(source, &config, "file_roots", own_root)?.with_backends(&config)?,
            pillar_files: Tree::new(source, &config, "pillar_roots", own_pillar)?,
            options,
            config,
            grains,
            engine: Engine::default(),
            schemas: Schemas::default(),
            pillar_override: RefCell::default(),
            pillar: RefCell::default(),
            foreign_functions: OnceCell::new(),
            code: Cell::new(0),
            warnings: RefCell::default(),
            events: RefCell::default(),
            secrets: supply.as_ref().map(Supply::secrets).unwrap_or_default().into(),
            supply,
            accumulators: Accumulators::default(),
        };
        let params = source.marked_params();
        for secret in params.sensitive.iter().filter_map(|it| params.value.pointer(it)) {
            session.keep_secret(secret);
        }
        Ok(Rc::new(session))
    }

    fn keep_secret(&self, value: &saltern_sdk::Value) {
        use saltern_sdk::Value::{Array, Object, String};
        match value {
            String(text) if !text.is_empty() => self.secrets.borrow_mut().push(text.clone()),
            Array(items) => items.iter().for_each(|it| self.keep_secret(it)),
            Object(members) => members.values().for_each(|it| self.keep_secret(it)),
            _ => {}
        }
    }

    /// The minion's ID.
    pub fn id(&self) -> String {
        self.config.text("id").unwrap_or_default()
    }

    /// The pillar, which is compiled once.
    pub fn pillar(&self) -> Result<Dict, Problems> {
        if let Some(pillar) = &*self.pillar.borrow() {
            return Ok(pillar.clone());
        }
        let blame =
            |it: Problem| Problem { message: format!("{PILLAR_FAILURE}: {}", it.message), ..it };
        let pillar = pillar::compile(self)
            .map_err(|all| all.into_iter().map(blame).collect::<Problems>())?;
        Ok(self.pillar.borrow_mut().insert(pillar).clone())
    }

    /// For what a master does for itself, and what cannot wait for one.
    pub fn do_without_pillar(&self) {
        self.pillar.replace(Some(Dict::new()));
    }

    /// Has the pillar compiled again when it is next needed.
    pub fn forget_pillar(&self) {
        self.pillar.take();
    }

    /// Reads the grains again, into the mapping that templates hold.
    pub fn reload_grains(&self) -> Result<()> {
        let config = config::load(&self.options)?;
        let grains = grains::load(&config, &self.options)?;
        self.grains.clear();
        self.grains.update(&grains);
        Ok(())
    }

    /// Takes `pillar=`, `saltenv=`, `pillarenv=` and `test=` out of a state function's arguments.
    pub fn take_settings(&self, arguments: &mut Args) -> Result<()> {
        if let Some(pillar) = arguments.take_named("pillar").filter(|it| !it.is_none()) {
            self.pillar_override.replace(mapping(&pillar, "`pillar`")?);
            self.forget_pillar();
        }
        for name in ["saltenv", "pillarenv", "test", "failhard"] {
            if let Some(value) = arguments.take_named(name).filter(|it| !it.is_none()) {
                self.config.insert(name, value);
                self.forget_pillar();
            }
        }
        Ok(())
    }

    /// Calls a function for the operator, and gives its value and its exit code.
    pub fn call(&self, name: &str, mut arguments: Args) -> Result<(Value, i32)> {
        functions::prefer_shell(name, &mut arguments);
        self.code.set(0);
        let value = functions::call(&Scope::for_operator(self), name, arguments)?;
        Ok((value, self.code.get()))
    }

    /// The functions that other plugins answer.
    pub fn foreign_functions(&self) -> &BTreeSet<String> {
        self.foreign_functions.get_or_init(|| saltern_sdk::functions().into_iter().collect())
    }

    /// An error for a module that the tree brings along in Python, if it does.
    pub fn custom_module(&self, folder: &str, environment: &str, name: &str) -> Option<Problem> {
        let module = name.split('.').next()?;
        let find = |path: String| self.states.find(environment, &path).ok().flatten();
        let file = find(format!("{folder}/{module}.py"))
            .or_else(|| find(format!("{folder}/{module}/__init__.py")))?;
        Some(python_is_refused(
            format!("`{name}` comes from `{}`, a custom module", file.path),
            &file.place,
        ))
    }
}

/// Refuses a file of Python.
pub fn python_is_refused(what: String, file: &str) -> Problem {
    Problem::new(format!("{what}, and Saltern runs no Python"))
        .at(Origin::new(file, 1))
        .hint("write it as a plugin: see docs/plugins.md")
}

/// A stack's own pillar is in a folder `pillar`, inside or beside it.
fn find_pillar(source: &Source) -> Option<Root> {
    let candidates =
        [Root::in_source("pillar"), Root::in_source("../pillar"), Root::on_machine("../pillar")];
    let found = candidates.into_iter().find(|it| matches!(it.read(source, "top.sls"), Ok(Some(_))));
    // One that may not look at this machine has no other pillar either.
    found.or_else(|| (!grains::is_machine_visible()).then(|| Root::in_source("pillar")))
}
