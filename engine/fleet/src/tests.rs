//! What a minion that has been taken over, or whoever runs the broker, can do on a real broker.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod limits;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::Client;
use async_nats::connection::State;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use saltern_fleet_protocol::{Allotment, Member, Order, Settings, Target};
use saltern_model::{Result, from_path};
use serde_json::{Value, json};

use crate::keys::Channel;
use crate::master::{Cluster, Dispatch, Master, Progress, Registry, Standing, Steward, Ware};
use crate::minion::{Hands, Minion};
use crate::wire::{ASK, DOWN, Down, Job, LOG, Outcome, UP, Up, subject};
use crate::{Secret, fresh_jid, parcels};

/// It notes events, and allots nothing while its gate is held.
#[derive(Default)]
struct Clerk(Mutex<Vec<(String, Value)>>, tokio::sync::Mutex<()>);

impl Steward for Clerk {
    fn select(&self, target: Target, _: Vec<Member>) -> Result<Vec<String>> {
        Ok(vec![target.expression])
    }

    fn allot(&self, member: Member, _: Value) -> Result<Allotment> {
        drop(self.1.blocking_lock());
        Ok(Allotment { data: json!(format!("pillar of {}", member.id)), ..Allotment::default() })
    }

    fn wares(&self, _: &[String]) -> Result<Vec<Ware>> {
        Ok(Vec::new())
    }

    fn grants(&self) -> Vec<String> {
        Vec::new()
    }

    fn publish(&self, tag: &str, data: Value) {
        self.0.lock().push((tag.into(), data));
    }
}

/// It notes the jobs that it does.
#[derive(Default)]
struct Tally(Mutex<Vec<String>>);

impl Hands for Tally {
    fn facts(&self) -> Result<Value> {
        Ok(json!({ "id": "victim" }))
    }

    fn work(&self, order: Order) -> (Value, u8) {
        let result = match order.function.as_str() {
            "flood" => "x".repeat(parcels::LARGEST),
            _ => "the result".into(),
        };
        self.0.lock().push(order.function);
        (result.into(), 0)
    }
}

struct Node {
    minion: Arc<Minion>,
    secret: Arc<Secret>,
    done: Arc<Tally>,
}

impl Node {
    fn subject(&self, kind: &str) -> String {
        subject(kind, &self.secret.public().nkey)
    }

    fn client(&self) -> Client {
        self.minion.link.read().as_ref().unwrap().client.clone()
    }
}

struct Rig {
    scratch: tempfile::TempDir,
    port: u16,
    master: Arc<Master>,
    clerk: Arc<Clerk>,
}

fn settings(folder: PathBuf, id: &str, port: u16) -> Settings {
    Settings {
        id: id.into(),
        keys: from_path(folder.join(id).join("keys")),
        cache: from_path(folder.join(id).join("cache")),
        masters: vec![("127.0.0.1".into(), port)],
        interface: "127.0.0.1".into(),
        door_port: port,
        accepts_all: true,
        ..Settings::default()
    }
}

fn with_rig(test: impl AsyncFnOnce(&Rig)) {
    crate::runtime(2).unwrap().block_on(async {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (scratch, clerk) = (tempfile::tempdir().unwrap(), Arc::new(Clerk::default()));
        let own = settings(scratch.path().into(), "master", port);
        let master = Master::start(&own, &Cluster::default(), clerk.clone()).await.unwrap();
        let rig = Rig { scratch, port, master, clerk };
        test(&rig).await;
        rig.master.stop();
    });
}

async fn until(what: &str, has_happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn job(minion: &str, function: &str, age: i64) -> (String, Down) {
    let (jid, issued) = (fresh_jid(), jiff::Timestamp::now().as_second() - age);
    let order = Order { function: function.into(), ..Order::default() };
    (
        jid.clone(),
        Down::Job(Job { jid, minion: minion.into(), issued, expires: issued + 5, order }.into()),
    )
}

fn dispatch(id: &str, function: &str) -> Dispatch {
    Dispatch {
        order: Order { function: function.into(), ..Order::default() },
        target: Target { matcher: "glob".into(), expression: id.into(), ..Target::default() },
        minions: None,
        timeout: Duration::from_secs(60),
        user: "test".into(),
    }
}

async fn publish(client: &Client, to: String, channel: &Channel, message: &impl serde::Serialize) {
    for frame in parcels::frames(&channel.seal(message).unwrap()).unwrap() {
        client.publish(to.clone(), frame.into()).await.unwrap();
    }
    client.flush().await.unwrap();
}

impl Rig {
    fn registry(&self) -> Registry {
        Registry::at(&self.scratch.path().join("master/keys"))
    }

    fn secret(&self) -> Arc<Secret> {
        self.registry().secret().unwrap()
    }

    async fn node_on(&self, id: &str, runtime: &tokio::runtime::Handle) -> Node {
        let done = Arc::new(Tally::default());
        let minion =
            Minion::new(&settings(self.scratch.path().into(), id, self.port), done.clone())
                .unwrap();
        minion.start(runtime).unwrap();
        until("it connects", || minion.link.read().is_some()).await;
        let secret = Secret::at(&self.scratch.path().join(id).join("keys/minion.key")).unwrap();
        self.run(id, "first").await;
        done.0.lock().retain(|it| it != "first");
        Node { minion, secret, done }
    }

    async fn node(&self, id: &str) -> Node {
        self.node_on(id, &tokio::runtime::Handle::current()).await
    }

    /// The broker keeps the order of messages, so what was sent before this has been seen to.
    async fn run(&self, id: &str, function: &str) {
        let mut progress = self.master.send(dispatch(id, function)).await.unwrap();
        progress.recv().await;
        assert!(
            matches!(progress.recv().await, Some(Progress::Returned(it)) if it.value == "the result")
        );
    }

    fn events(&self, prefix: &str) -> Vec<(String, Value)> {
        self.clerk.0.lock().iter().filter(|it| it.0.starts_with(prefix)).cloned().collect()
    }
}

#[test]
fn a_minion_hears_nothing_of_anothers_jobs_results_or_pillar() {
    with_rig(async |rig| {
        let (victim, thief) = (rig.node("victim").await, rig.node("thief").await);
        let mut subjects = Vec::from([DOWN, UP, ASK].map(|it| victim.subject(it)));
        subjects.extend([">", "saltern.>", "saltern.*.*", LOG, "_INBOX.>"].map(String::from));
        let mut taps = Vec::new();
        for subject in subjects {
            taps.push(thief.client().subscribe(subject).await.unwrap());
        }
        // The same tap works for whoever may use it, and what it hears is sealed.
        let mut brokers = rig.master.client.subscribe("saltern.>").await.unwrap();
        let read = r#"{"seq": 1}"#;
        let patient =
            async_nats::Request::new().payload(read.into()).timeout(Some(Duration::from_secs(1)));
        assert!(
            thief.client().send_request("$JS.API.STREAM.MSG.GET.SALTERN", patient).await.is_err()
        );
        assert!(
            rig.master.client.request("$JS.API.STREAM.MSG.GET.SALTERN", read.into()).await.is_ok()
        );
        rig.run("victim", "private").await;
        assert_eq!(victim.minion.fresh_stock(Value::Null).await.unwrap().data, "pillar of victim");
        // Its facts say that it is the victim.
        assert_eq!(thief.minion.fresh_stock(Value::Null).await.unwrap().data, "pillar of thief");
        assert!(taps.iter_mut().all(|it| it.next().now_or_never().flatten().is_none()));
        let heard = Vec::from_iter(std::iter::from_fn(|| brokers.next().now_or_never().flatten()));
        let is_sealed = |it: &async_nats::Message| {
            ["private", "pillar of", "the result"]
                .iter()
                .all(|word| !String::from_utf8_lossy(&it.payload).contains(word))
        };
        assert!(heard.len() >= 4 && heard.iter().all(is_sealed));
    });
}

#[test]
fn only_the_masters_key_starts_a_job() {
    with_rig(async |rig| {
        let (victim, thief) = (rig.node("victim").await, rig.node("thief").await);
        let (masters, thiefs) = (
            Channel::new(&rig.secret(), victim.secret.public()),
            Channel::new(&thief.secret, victim.secret.public()),
        );
        // The broker stops even a true job from a minion, and the minion a false one from anybody.
        publish(&thief.client(), victim.subject(DOWN), &masters, &job("victim", "relayed", 0).1)
            .await;
        rig.run("thief", "flush").await;
        publish(&rig.master.client, victim.subject(DOWN), &thiefs, &job("victim", "forged", 0).1)
            .await;
        let for_another = Channel::new(&rig.secret(), thief.secret.public());
        publish(
            &rig.master.client,
            victim.subject(DOWN),
            &for_another,
            &job("victim", "diverted", 0).1,
        )
        .await;
        publish(&rig.master.client, victim.subject(DOWN), &masters, &job("victim", "true", 0).1)
            .await;
        until("the true one is done", || !victim.done.0.lock().is_empty()).await;
        rig.run("victim", "last").await;
        assert_eq!(*victim.done.0.lock(), ["true", "last"]);
    });
}

#[test]
fn a_job_that_comes_again_runs_once_across_a_restart_too() {
    with_rig(async |rig| {
        let former = crate::runtime(1).unwrap();
        let node = rig.node_on("web", former.handle()).await;
        let (channel, (jid, job)) =
            (Channel::new(&rig.secret(), node.secret.public()), job("web", "once", 0));
        let replay = async || publish(&rig.master.client, node.subject(DOWN), &channel, &job).await;
        replay().await;
        replay().await;
        until("it has returned", || !rig.events(&format!("salt/job/{jid}/ret")).is_empty()).await;
        replay().await;
        rig.run("web", "last").await;
        assert_eq!(*node.done.0.lock(), ["once", "last"]);
        former.shutdown_background();
        let again = rig.node("web").await;
        replay().await;
        rig.run("web", "last").await;
        assert_eq!(*again.done.0.lock(), ["last"]);
    });
}

#[test]
fn an_expired_job_and_one_from_the_future_are_reported_and_not_run() {
    with_rig(async |rig| {
        let node = rig.node("web").await;
        let channel = Channel::new(&rig.secret(), node.secret.public());
        for (age, words) in
            [(7 * 86_400 + 30, "it expired 168h"), (-3 * 3600 - 30, "this minion's clock is 3h")]
        {
            let (jid, job) = job("web", "late", age);
            publish(&rig.master.client, node.subject(DOWN), &channel, &job).await;
            let told = || rig.events(&format!("salt/job/{jid}/ret/web"));
            until("it is reported", || !told().is_empty()).await;
            assert!(told()[0].1["return"].as_str().unwrap().contains(words), "{:?}", told());
        }
        assert!(node.done.0.lock().is_empty());
    });
}

#[test]
fn a_minion_cannot_pose_as_another_in_a_result_or_an_event() {
    with_rig(async |rig| {
        let (victim, thief) = (rig.node("victim").await, rig.node("thief").await);
        let channel = Channel::new(&thief.secret, rig.secret().public());
        let event = |tag: &str| Up::Event {
            token: tag.into(),
            tag: tag.into(),
            data: json!({ "id": "victim" }),
        };
        let result =
            Up::Result(Outcome { jid: "20300101000000000000".into(), ..Outcome::default() });
        for message in [result, event("app/under-its-subject")] {
            publish(&rig.master.client, victim.subject(UP), &channel, &message).await;
        }
        for tag in
            ["salt/beacon/victim/inotify/", "salt/job/2030/ret/victim", "saltern/notice", "app/own"]
        {
            publish(&thief.client(), thief.subject(UP), &channel, &event(tag)).await;
        }
        rig.run("thief", "flush").await;
        let told = rig.events("app/");
        assert_eq!((told.len(), &*told[0].0, &told[0].1["id"]), (1, "app/own", &json!("thief")));
        assert!(
            ["salt/beacon", "salt/job/2030", "saltern/"].iter().all(|it| rig.events(it).is_empty())
        );
    });
}

#[test]
fn the_broker_drops_a_deleted_key_and_refuses_its_pass() {
    with_rig(async |rig| {
        let node = rig.node("web").await;
        let client = node.client();
        rig.registry().change("web", Standing::Accepted, Some(Standing::Rejected)).unwrap();
        rig.master.sync_keys().await.unwrap();
        until("the broker has closed it", || client.connection_state() != State::Connected).await;
        // It goes to the door only once its pass has failed.
        until("it is told so", || {
            node.minion.troubles().iter().any(|it| it.contains("rejected this key"))
        })
        .await;
        assert!(node.minion.link.read().is_none());
    });
}

#[test]
fn the_master_hears_nothing_under_a_key_that_the_broker_still_takes() {
    with_rig(async |rig| {
        let (gone, _other) = (rig.node("gone").await, rig.node("other").await);
        rig.registry().change("gone", Standing::Accepted, Some(Standing::Rejected)).unwrap();
        rig.master.sync_keys().await.unwrap();
        // The master's own connection stands in for a node that has not heard of that.
        let event = Up::Event { token: "t".into(), tag: "app/late".into(), data: json!({}) };
        let channel = Channel::new(&gone.secret, rig.secret().public());
        publish(&rig.master.client, gone.subject(UP), &channel, &event).await;
        rig.run("other", "flush").await;
        assert!(rig.events("app/").is_empty());
    });
}

#[test]
fn minions_that_return_at_once_spread_their_tries() {
    let (first, longest) = (Duration::from_secs(1), Duration::from_secs(4));
    let mut pauses = [0; 200].map(|_| crate::back_off(first, 99, longest));
    pauses.sort();
    assert!(pauses[199] <= longest && pauses[199] - pauses[0] > first, "{pauses:?}");
}
