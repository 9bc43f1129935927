//! Finds a resource's connection and its suppliers, among this pass's resources and the records.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use saltern_model::ports::{Connection, Connector, Open, StateModule, Supplied, Suppliers};
use saltern_model::protocol::connection::{Provider, Reach, Selector};
use saltern_model::protocol::state::{Request, Supplier, Verdict};
use saltern_model::protocol::{STACK_KIND, pointer};
use saltern_model::{Binding, Problem, Record, Result, Seed, State};

use crate::World;
use crate::apart::EDITION;
use crate::pass::Pass;

/// What a run knows of its stack once the store is open. Without it, nothing connects.
pub struct Standing {
    pub name: String,
    pub seed: Seed,
    /// Each place that a record is in.
    places: HashSet<Binding>,
    /// The records that provide any key.
    suppliers: Vec<Arc<Record>>,
    /// The keys of the stacks that have records, or have inherited some. The root's is empty.
    applied: HashSet<String>,
    /// By their keys, what the nested stacks were last applied from with success.
    pub editions: BTreeMap<String, serde_json::Value>,
}

impl Standing {
    pub fn new(name: &str, state: &State, first_seed: Seed) -> Self {
        let places: HashSet<&Binding> =
            state.records.values().filter_map(|it| it.binding.as_ref()).collect();
        let suppliers =
            state.records.values().filter(|it| !it.provides.is_empty() && !it.is_superseded());
        let holders = state.records.values().map(|it| it.parent.clone());
        let stacks = state.records.values().filter(|it| it.kind == STACK_KIND);
        let editions =
            stacks.filter_map(|it| Some((it.id.clone(), it.private.get(EDITION)?.clone())));
        Self {
            name: name.into(),
            editions: editions.collect(),
            seed: state.seed.clone().unwrap_or(first_seed),
            places: places.into_iter().cloned().collect(),
            suppliers: suppliers.cloned().collect(),
            applied: holders.map(Option::unwrap_or_default).chain(state.heirs.clone()).collect(),
        }
    }

    /// Whether the stack with this key has never been applied.
    pub fn is_new(&self, key: &Option<String>) -> bool {
        !self.applied.contains(key.as_deref().unwrap_or_default())
    }

    /// Fails if the source chooses its cluster as it did before, and that is now another one.
    pub fn check_not_moved(&self, now: &Binding) -> Result<()> {
        let target = |it: &Binding| Selector { namespace: None, ..it.selector.clone() };
        let has_moved = |was: &&Binding| {
            was.selector.from.is_none() && !was.is_same_place(now) && target(was) == target(now)
        };
        self.places.iter().find(has_moved).map_or(Ok(()), |was| Err(self.moved(was, now)))
    }

    fn moved(&self, was: &Binding, now: &Binding) -> Problem {
        let (name, old, new) = (&self.name, was.in_words(), now.in_words());
        let new = if new == old { "another cluster at that address".into() } else { new };
        Problem::new(format!("the stack `{name}` was applied to {old}, and this run leads to {new}"))
            .hint(format!(
                "choose that cluster with `--context` or KUBECONFIG; for a second cluster, give \
                 another `--stack`; if the first is gone, run `saltern state discard --stack {name}`"
            ))
    }
}

/// Connects, and calls the place what the records call it.
pub fn open(
    world: &World,
    module: &dyn StateModule,
    selector: &Selector,
    near: Option<&str>,
    suppliers: &dyn Suppliers,
) -> Result<Connection> {
    let found = module.connect(selector, near, suppliers)?;
    let places = world.standing.get().into_iter().flat_map(|it| &it.places);
    let same = places.filter(|it| it.is_same_place(&found.binding));
    let Some(known) = same.min_by_key(|it| (it.selector != *selector, &it.home)) else {
        return Ok(found);
    };
    let keeps_home = known.selector == *selector && !found.names_namespace;
    Ok(found.with(|binding| {
        binding.realm.clone_from(&known.realm);
        if keeps_home {
            binding.home.clone_from(&known.home);
        }
    }))
}

/// The cluster of one stack, as its generator can reach it: through the records, or at the stack's
/// turn through what this run has made.
pub struct StackCluster {
    pub standing: Arc<OnceLock<Standing>>,
    pub selector: Selector,
    pub key: Option<String>,
    /// Empty before the stack's turn.
    pub pass: Weak<Pass>,
    /// It was asked for, and is yet to be made.
    pub was_missed: AtomicBool,
}

impl Connector for StackCluster {
    fn connect(&self, open: &Open<'_>) -> Result<Option<Connection>> {
        let Some(standing) = self.standing.get() else { return Ok(None) };
        let offer = self.selector.from.as_ref().map(|name| Provider::Kubernetes.key(name));
        let has_it = |suppliers: &dyn Suppliers| {
            offer
                .as_ref()
                .is_none_or(|key| suppliers.all(key).iter().any(|it| it.record.offer.is_some()))
        };
        let connect = |suppliers| open(&self.selector, self.key.as_deref(), suppliers).map(Some);
        let pass = self.pass.upgrade();
        match pass.as_deref() {
            _ if has_it(standing) => connect(standing as &dyn Suppliers),
            Some(pass) if has_it(pass) => connect(pass),
            _ => {
                self.was_missed.store(true, Ordering::Relaxed);
                Ok(None)
            }
        }
    }
}

impl Suppliers for Standing {
    fn all(&self, key: &str) -> Vec<Supplied> {
        let provides = |it: &&Arc<Record>| it.provides.iter().any(|it| it == key);
        self.suppliers.iter().filter(provides).cloned().map(Supplied::as_applied).collect()
    }
}

/// For a connection that no resource offers, before any has had its turn.
pub struct Nobody;

impl Suppliers for Nobody {
    fn all(&self, _: &str) -> Vec<Supplied> {
        Vec::new()
    }
}

/// For a resource's turn: those whose turn is over, and the records that this source does not speak
/// of and does not prune.
impl Suppliers for Pass {
    fn all(&self, key: &str) -> Vec<Supplied> {
        let recorded = self.ledger.providers_of(key);
        let (roster, state) = (self.roster.lock(), self.ledger.state());
        let stays =
            |it: &Arc<Record>| !roster.live.contains_key(&it.id) && !roster.is_orphan(&state, it);
        let recorded = recorded.into_iter().filter(stays).map(Supplied::as_applied);
        roster.supplies.get(key).into_iter().flatten().cloned().chain(recorded).collect()
    }
}

/// For what is only on record: the other records. Of a superseded one and its successor, that one
/// counts which is the given realm.
struct Recorded<'a>(&'a Pass, Option<&'a str>);

impl Suppliers for Recorded<'_> {
    fn all(&self, key: &str) -> Vec<Supplied> {
        let mut records = self.0.ledger.providers_of(key);
        let is_the_place =
            |it: &Arc<Record>| it.identity.as_ref().is_some_and(|it| Some(it.as_str()) == self.1);
        match records.iter().find(|it| is_the_place(it)) {
            Some(place) => records = vec![place.clone()],
            None => records.retain(|it| !it.is_superseded()),
        }
        // A resource that was renamed in this run has left its old record behind.
        let roster = self.0.roster.lock();
        if records.iter().any(|it| roster.live.contains_key(&it.id)) {
            records.retain(|it| roster.live.contains_key(&it.id));
        }
        records.into_iter().map(Supplied::as_applied).collect()
    }
}

/// What a call is told beside its resource.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub connection: Option<Arc<Connection>>,
    pub suppliers: Vec<Supplier>,
}

impl Surroundings {
    pub fn new(
        connection: Option<Arc<Connection>>,
        needs: &[String],
        near: Option<&str>,
        from: &dyn Suppliers,
    ) -> Self {
        let mut by_id: BTreeMap<String, Supplier> = BTreeMap::new();
        // A network from a decrypted file must still tell its subnets where it is. A module that
        // signs in to the same provider could read that there anyway.
        let provider = connection.as_ref().map(|it| it.binding.provider);
        let is_open = |record: &Record| {
            let is_peer = record.binding.as_ref().is_some_and(|it| Some(it.provider) == provider);
            !record.sensitive_outputs || is_peer && pointer::covered(&record.sensitive, "")
        };
        for key in needs {
            for Supplied { record, planned } in from.nearest(key, near) {
                let supplier = by_id.entry(record.id.clone()).or_insert_with(|| Supplier {
                    id: record.address().into(),
                    keys: Vec::new(),
                    outputs: Some(&record.outputs)
                        .filter(|_| is_open(&record))
                        .cloned()
                        .unwrap_or_default(),
                    planned,
                });
                supplier.keys.push(key.clone());
            }
        }
        Self { connection, suppliers: by_id.into_values().collect() }
    }

    /// Those of a record. Fails if its choice of cluster now leads to another.
    pub fn of_record(pass: &Pass, module: &dyn StateModule, record: &Record) -> Result<Self> {
        let near = record.parent.as_deref();
        let suppliers = Recorded(pass, record.binding.as_ref().map(|it| it.realm.as_str()));
        let connect = |was: &Binding| {
            // The source may reach the same cluster in a new way by now.
            let in_use = pass.roster.lock().clusters.get(&was.realm).cloned();
            let now = match in_use {
                Some(connection) => (*connection).clone(),
                None => {
                    let reach = |selector| open(&pass.world, module, selector, near, &suppliers);
                    let may_follow =
                        pass.world.options.follows_contexts && !was.selector.names_target();
                    let as_applied =
                        Selector { context: Some(was.name.clone()), ..was.selector.clone() };
                    let there = may_follow.then(|| reach(&as_applied).ok()).flatten();
                    there
                        .filter(|it| it.binding.is_same_place(was))
                        .map_or_else(|| reach(&was.selector), Ok)?
                }
            };
            match pass.world.standing.get() {
                Some(standing)
                    if was.provider == Provider::Kubernetes && !was.is_same_place(&now.binding) =>
                {
                    Err(standing.moved(was, &now.binding))
                }
                _ => Ok(Arc::new(now.with(|binding| *binding = was.clone()))),
            }
        };
        let connection = record.binding.as_ref().map(connect).transpose()?;
        Ok(Self::new(connection, &record.needs, near, &suppliers))
    }

    /// `request`, with all that the host adds to it. `address` is its resource's whole id.
    pub fn complete<'a>(
        &'a self,
        world: &'a World,
        address: &'a str,
        request: Request<'a>,
    ) -> Request<'a> {
        Request {
            suppliers: self.suppliers.as_slice().into(),
            connection: self.connection.as_ref().map(|it| Cow::Borrowed(&it.view)),
            run: world.asked(address),
            ..request
        }
    }
}

impl Pass {
    /// Lets later turns find a resource under the keys that it provides.
    pub fn supply(&self, record: &Record, planned: Verdict) {
        if record.provides.is_empty() {
            return;
        }
        let supplied = Supplied { record: Arc::new(record.clone()), planned };
        let supplies = &mut self.roster.lock().supplies;
        for key in &record.provides {
            supplies.entry(key.clone()).or_default().push(supplied.clone());
        }
    }

    /// Lets removals use a connection that a resource of the source has opened.
    pub fn share(&self, connection: &Arc<Connection>) {
        let Binding { provider, realm, .. } = &connection.binding;
        let clusters = &mut self.roster.lock().clusters;
        if *provider == Provider::Kubernetes
            && connection.view.reach == Reach::Open
            && !clusters.contains_key(realm)
        {
            clusters.insert(realm.clone(), connection.clone());
        }
    }
}

/// Thousands of resources have the same connection, and keep one copy of it.
#[derive(Default)]
pub struct Shared(Mutex<HashMap<Binding, Weak<Connection>>>);

impl Shared {
    pub fn share(&self, connection: Connection) -> Arc<Connection> {
        let channel = |it: &Connection| it.channel.as_ref().map(|it| Arc::as_ptr(it).addr());
        let is_same = |known: &Arc<Connection>| {
            (&known.view, known.names_namespace, channel(known))
                == (&connection.view, connection.names_namespace, channel(&connection))
        };
        let all = &mut *self.0.lock();
        let known = all.get(&connection.binding).and_then(Weak::upgrade).filter(is_same);
        known.unwrap_or_else(|| {
            let shared = Arc::new(connection);
            all.insert(shared.binding.clone(), Arc::downgrade(&shared));
            shared
        })
    }
}
