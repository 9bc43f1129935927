//! From a selector to a channel: through the operator's settings, or what a resource offers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use saltern_model::ports::{Connection, Supplied, Suppliers};
use saltern_model::protocol::connection::{KeySource, Offer, Provider, Reach, Selector};
use saltern_model::protocol::state::Verdict;
use saltern_model::{Binding, Context, Problem, Result, is_fetched, sha256, to_path};
use serde_json::Value;

use crate::cluster::{self, Cluster};
use crate::google::Account;
use crate::key_file::kept_key;
use crate::kubeconfig::Wanted;
use crate::transport::Attempt;
use crate::{Address, Exchange, Network, kubeconfig};

/// How long a failure to connect is the answer for others too, who would each wait as long for it.
const FAILURE_HOLDS: Duration = Duration::from_secs(5);
/// Enough of `kube-system`'s uid to tell clusters apart.
const REALM_LENGTH: usize = 13;

/// A way to a cluster or to Google that signs what goes over it.
pub struct Channel(Way);

enum Way {
    Cluster(Box<Cluster>),
    Google(Arc<Account>),
}

impl Channel {
    /// A cluster's address.
    pub fn address(&self) -> Option<&Address> {
        match &self.0 {
            Way::Cluster(cluster) => Some(&cluster.address),
            Way::Google(_) => None,
        }
    }

    /// Whether a request may change something, where the method alone does not tell. Fails if no
    /// plugin may ever send it.
    pub fn changes(&self, exchange: &Exchange<'_>) -> Result<Option<bool>> {
        let Way::Cluster(_) = &self.0 else { return Ok(None) };
        let path = exchange.address.below(&exchange.url).unwrap_or_default();
        let refusal = || Problem::new(format!("tried to reach `{path}`, which no plugin may"));
        cluster::changes(&exchange.method, path).ok_or_else(refusal).map(Some)
    }

    pub(crate) fn attempt(&self, network: &Network, exchange: &Exchange<'_>) -> Attempt {
        match &self.0 {
            Way::Cluster(cluster) => cluster.attempt(network, exchange),
            Way::Google(account) => account.signed(network, |token| {
                network.transport.attempt(exchange, Some(token), &network.limits)
            }),
        }
    }
}

/// A channel, with what was found out on opening it.
#[derive(Clone, Default)]
struct Opened {
    channel: Option<Arc<Channel>>,
    name: String,
    realm: String,
}

type Slot = Arc<Mutex<Option<(Instant, Result<Opened>)>>>;

/// The channels of one run, by what each was made from.
#[derive(Default)]
pub struct Channels(Mutex<HashMap<String, Slot>>);

impl Channels {
    fn open(&self, key: String, open: impl FnOnce() -> Result<Opened>) -> Result<Opened> {
        let slot = self.0.lock().entry(key).or_default().clone();
        let mut slot = slot.lock();
        slot.take_if(|(when, result)| result.is_err() && when.elapsed() > FAILURE_HOLDS);
        let opened = || {
            let result = open();
            (Instant::now(), result)
        };
        slot.get_or_insert_with(opened).1.clone()
    }
}

impl Network {
    /// Google's `url`, or the root that the operator put in its place.
    pub fn google_address(&self, url: &str) -> Result<Address> {
        match &self.operator.google_endpoint {
            Some(root) => Address::parse(root).context(|| "SALTERN_GCP_ENDPOINT".into()),
            None => Address::parse(url),
        }
    }

    /// The connection that `selector` names, for a resource of the nested stack `near`.
    pub fn connect(
        &self,
        provider: Provider,
        selector: &Selector,
        near: Option<&str>,
        suppliers: &dyn Suppliers,
    ) -> Result<Connection> {
        let (opened, reach) = match (provider, &selector.from) {
            (_, Some(_))
                if selector.context.is_some()
                    || selector.kubeconfig.is_some()
                    || !selector.files.is_empty() =>
            {
                return Err(Problem::new(
                    "a connection has `from` or a kubeconfig's context, not both",
                ));
            }
            _ if selector.server.is_some()
                && (selector.context.is_some() || selector.from.is_some()) =>
            {
                return Err(Problem::new("a connection with `server` has no `context` or `from`"));
            }
            (Provider::Google, None) => {
                return Err(Problem::new("a connection to Google needs the name of an account"));
            }
            (Provider::Google, Some(name)) => (self.account(name, near, suppliers)?, Reach::Open),
            (Provider::Kubernetes, Some(name)) => self.offered_cluster(name, near, suppliers)?,
            (Provider::Kubernetes, None) => match self.configured_cluster(selector)? {
                opened @ Opened { channel: None, .. } => (opened, Reach::Unconfigured),
                opened => (opened, Reach::Open),
            },
        };
        let cluster = opened.channel.as_deref().and_then(|channel| match &channel.0 {
            Way::Cluster(cluster) => Some(cluster),
            Way::Google(_) => None,
        });
        let chosen = selector.namespace.as_deref().or(self.operator.namespace.as_deref());
        let namespace = match provider {
            Provider::Google => "",
            Provider::Kubernetes => {
                chosen.or(cluster.map(|it| it.default_namespace())).unwrap_or("default")
            }
        };
        let binding = Binding {
            provider,
            selector: selector.clone(),
            address: cluster.map(|it| it.address.to_string()).unwrap_or_default(),
            namespace: namespace.into(),
            home: namespace.into(),
            realm: opened.realm,
            name: opened.name,
        };
        Ok(Connection::new(binding, reach, chosen.is_some(), opened.channel.map(|it| it as _)))
    }

    fn configured_cluster(&self, selector: &Selector) -> Result<Opened> {
        let context = match (&selector.context, &selector.server) {
            _ if selector.yields && self.operator.insists_on_context => Wanted::Current,
            (Some(name), _) => Wanted::Named(name),
            (None, Some(server)) => Wanted::At(server),
            (None, None) => Wanted::Current,
        };
        let text = selector.kubeconfig.as_deref();
        let Selector { files, trusted, .. } = selector;
        let key = format!("context {context:?} {:?} {files:?} {trusted}", text.map(sha256));
        self.channels.open(key, || {
            let found = match text {
                Some(text) => Some(kubeconfig::of_text(text, context, *trusted)?),
                None if !files.is_empty() => Some(kubeconfig::of_files(files, context)?),
                None => kubeconfig::of_operator(&self.operator, context)?,
            };
            let Some((name, config)) = found else { return Ok(Opened::default()) };
            let cluster = Cluster::new(config, None, self)?;
            let address = cluster.address.clone();
            let channel = Arc::new(Channel(Way::Cluster(cluster.into())));
            let system = cluster::get(self, &channel, &address, "/api/v1/namespaces/kube-system");
            let system = system.context(|| format!("cannot reach the cluster of `{name}`"))?;
            let system = system.ok().flatten().unwrap_or_default();
            // A user who may not read that has only the address to go by.
            let realm = match system["metadata"]["uid"].as_str() {
                Some(uid) => uid.chars().take(REALM_LENGTH).collect(),
                None => address.to_string(),
            };
            Ok(Opened { channel: Some(channel), name, realm })
        })
    }

    fn offered_cluster(
        &self,
        name: &str,
        near: Option<&str>,
        suppliers: &dyn Suppliers,
    ) -> Result<(Opened, Reach)> {
        let missing = || {
            Problem::new(format!("the stack has no cluster `{name}`"))
                .hint("a context of your kubeconfig is named with `context`")
        };
        let Supplied { record, planned } =
            suppliers.one(&Provider::Kubernetes.key(name), near)?.ok_or_else(missing)?;
        let realm = record.identity.as_ref().map_or_else(|| record.id.clone(), ToString::to_string);
        let found = Opened { channel: None, name: name.into(), realm };
        let (server, authority) = match (&record.offer, planned) {
            (_, Verdict::Create | Verdict::Replace) => return Ok((found, Reach::Unborn)),
            (Some(Offer::Kubernetes { server, certificate_authority }), _) => {
                (server, certificate_authority)
            }
            (_, Verdict::Unchanged) => {
                return Err(Problem::new(format!("the cluster `{name}` has no address yet")));
            }
            _ => return Ok((found, Reach::Unborn)),
        };
        let own = record.binding.as_ref().filter(|it| it.provider == Provider::Google);
        let own = own.and_then(|it| it.selector.from.as_deref());
        let own =
            own.ok_or_else(|| Problem::new(format!("`{}` has no account to lend", record.id)))?;
        let account = self.account(own, record.parent.as_deref(), suppliers)?.channel;
        let Some(Channel(Way::Google(account))) = account.as_deref() else { return Err(missing()) };
        let key = format!("offer {server} {} {:p}", sha256(authority), Arc::as_ptr(account));
        let opened = self.channels.open(key, || {
            let config = kubeconfig::of_offer(name, server, authority)?;
            let cluster = Cluster::new(config, Some(account.clone()), self)?;
            let channel = Some(Arc::new(Channel(Way::Cluster(cluster.into()))));
            Ok(Opened { channel, ..Opened::default() })
        })?;
        Ok((Opened { channel: opened.channel, ..found }, Reach::Open))
    }

    fn account(&self, name: &str, near: Option<&str>, suppliers: &dyn Suppliers) -> Result<Opened> {
        let found = suppliers.one(&Provider::Google.key(name), near)?.map(|it| it.record);
        let Some((record, Offer::Google { project, credentials })) =
            found.as_ref().and_then(|record| Some((record, record.offer.as_ref()?)))
        else {
            return Err(Problem::new(format!("the stack has no ProviderConfig `{name}`"))
                .hint("add one to the stack, or first apply its file with `-f`"));
        };
        let is_its_own = matches!(credentials, KeySource::Secret { .. });
        let is_foreign = record.from_download || is_fetched(&to_path(&record.folder));
        if !is_its_own && is_foreign && !self.operator.allow_local_keys {
            return Err(Problem::new(format!(
                "the ProviderConfig `{name}` comes from a source that was fetched or uses a download, and may use only a Secret"
            ))
            .hint(
                "to lend it this machine's keys, declare it in a local stack that downloads \
                 nothing, or set `allow-local-keys: true` in the config",
            ));
        }
        let open = || {
            let kept = kept_key(record, credentials, suppliers)?;
            let key = format!("account {credentials:?} {:?}", kept.as_ref().map(sha256));
            self.channels.open(key, || {
                let file = kept.map_or_else(|| self.key_file(credentials), |it| Ok(Some(it)))?;
                let account = Account::new(file.as_deref(), self)?;
                let channel = Some(Arc::new(Channel(Way::Google(account.into()))));
                Ok(Opened { channel, ..Opened::default() })
            })
        };
        let opened = open().context(|| format!("the ProviderConfig `{name}`"))?;
        Ok(Opened { name: name.into(), realm: project.clone(), ..opened })
    }

    pub(crate) fn secret_in_cluster(&self, namespace: &str, name: &str) -> Result<Value> {
        let missing = |place: &str| {
            Problem::new(format!("there is no Secret `{namespace}/{name}` in the stack{place}"))
                .hint("add it to the stack, or first apply its file with `-f`")
        };
        let Opened { channel, name: context, .. } = self.configured_cluster(&Selector::default())?;
        let channel = channel.ok_or_else(|| missing(""))?;
        let address = channel.address().ok_or_else(|| missing(""))?;
        let [space, secret] = [namespace, name].map(|it| {
            percent_encoding::utf8_percent_encode(it, percent_encoding::NON_ALPHANUMERIC)
        });
        let path = format!("/api/v1/namespaces/{space}/secrets/{secret}");
        cluster::get(self, &channel, address, &path)??
            .ok_or_else(|| missing(&format!(", nor in the cluster of `{context}`")))
    }
}
