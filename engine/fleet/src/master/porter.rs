//! The master's end of the door: judges each key that is presented.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use saltern_model::{Problem, Result};
use serde_json::json;
use tokio::io::BufReader;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;

use super::{Master, Standing};
use crate::door::{self, Greeting, Knock, Pass, Verdict};
use crate::keys::token;
use crate::wire::check_id;
use crate::{Public, apart};

const MOST_KNOCKING: usize = 256;
/// Those beyond it are told that they are pending, and come back later.
const MOST_WAITING: usize = 512;
/// Anybody may knock, so what that costs in disk has a bound.
const MOST_PENDING: usize = 10_000;

impl Master {
    pub(super) async fn keep_door(self: Arc<Self>, listener: TcpListener) {
        let (seats, bench) =
            (Arc::new(Semaphore::new(MOST_KNOCKING)), Arc::new(Semaphore::new(MOST_WAITING)));
        while let Ok(seat) = seats.clone().acquire_owned().await {
            let Ok((stream, from)) = listener.accept().await else {
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (master, bench) = (self.clone(), bench.clone());
            tokio::spawn(async move {
                let visit = async {
                    let (mut stream, id, key) =
                        timeout(door::PATIENCE, master.meet(stream)).await??;
                    let end = Instant::now() + door::LONGEST_WAIT;
                    let (mut seat, mut place) = (Some(seat), None);
                    loop {
                        let mut changed = pin!(master.keys_changed.notified());
                        changed.as_mut().enable();
                        let verdict = master.verdict(&id, &key).await;
                        let is_pending = matches!(verdict, Verdict::Pending);
                        if seat.take().is_some() || !is_pending {
                            timeout_at(end, door::say(&mut stream, &verdict)).await??;
                        }
                        place = place.or_else(|| bench.try_acquire().ok());
                        if !is_pending || place.is_none() || timeout_at(end, changed).await.is_err()
                        {
                            return Result::<()>::Ok(());
                        }
                    }
                };
                if let Err(problem) = visit.await {
                    tracing::debug!("a visit from {from} came to nothing: {problem}");
                }
            });
        }
    }

    /// Returns once the visitor has shown that the key is its own.
    async fn meet(
        &self,
        mut stream: TcpStream,
    ) -> Result<(impl tokio::io::AsyncWrite + Unpin + use<>, String, Public)> {
        stream.set_nodelay(true)?;
        let mut greeting = Greeting {
            master: self.secret.public().to_string(),
            authority: self.certificates.authority.clone(),
            signature: Vec::new(),
            nonce: token()?,
        };
        greeting.signature = self.secret.sign(&greeting.statement())?;
        door::say(&mut stream, &greeting).await?;
        let stream = TlsAcceptor::from(self.certificates.tls.clone()).accept(stream).await?;
        let mut stream = BufReader::new(stream);
        let knock: Knock = door::hear(&mut stream).await?;
        let key: Public = knock.key.parse()?;
        match key.has_signed(&knock.statement(&greeting), &knock.signature) {
            true => Ok((stream, knock.id, key)),
            false => Err(Problem::new("its signature is wrong")),
        }
    }

    async fn verdict(self: &Arc<Self>, id: &str, key: &Public) -> Verdict {
        let (master, id, key) = (self.clone(), id.to_owned(), key.clone());
        apart(move || master.judge(&id, &key)).await.unwrap_or_else(Verdict::Refused)
    }

    fn judge(&self, id: &str, key: &Public) -> Result<Verdict> {
        check_id(id)?;
        let _alone = self.judging.lock();
        let registry = &self.registry;
        let announce = |act: &str| {
            tracing::info!("the key of `{id}`: {act}");
            self.publish("salt/auth", json!({ "id": id, "act": act, "result": act != "denied" }));
        };
        let holder = self.members.read().with_key(&key.nkey);
        if let Some(first) = holder.filter(|it| it.id != id) {
            self.report_clash(&first.id, &format!("`{id}` came with its key"));
            return Err(Problem::new("this key is accepted under another id")
                .hint("a clone needs a key of its own: remove its `minion.key`"));
        }
        // A key moves from pending to the others, so in this order it cannot slip through.
        let mut known = None;
        for standing in [Standing::Pending, Standing::Rejected, Standing::Accepted] {
            known = registry.key(standing, id)?.map(|it| (standing, it)).or(known);
        }
        let standing = match known {
            Some((standing, known)) if known == *key => standing,
            Some(_) => {
                if registry.key(Standing::Denied, id)?.as_ref() != Some(key) {
                    registry.put(Standing::Denied, id, key)?;
                    announce("denied");
                }
                return Err(Problem::new(format!("the master has another key for `{id}`")).hint(
                    format!("if this machine was rebuilt, run `saltern key -d {id}` on the master"),
                ));
            }
            None if self.accepts_all => {
                registry.put(Standing::Accepted, id, key)?;
                Standing::Accepted
            }
            None if registry.ids(Standing::Pending)?.len() >= MOST_PENDING => {
                return Err(Problem::new(format!("{MOST_PENDING} keys are pending already")));
            }
            None => {
                registry.put(Standing::Pending, id, key)?;
                announce("pend");
                Standing::Pending
            }
        };
        match standing {
            Standing::Pending => Ok(Verdict::Pending),
            Standing::Denied | Standing::Rejected => {
                Err(Problem::new("the master has rejected this key"))
            }
            Standing::Accepted => {
                let era = registry.note_issued(&key.nkey)?;
                self.admit(id, key);
                announce("accept");
                let jwt = self.accounts.minion_jwt(id, &key.nkey, era)?;
                Ok(Verdict::Welcome(Pass { jwt, way: self.way.clone() }))
            }
        }
    }
}
