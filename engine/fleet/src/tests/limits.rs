//! The limits of `docs/limits.md` that take a master to meet.

use futures_util::stream::FuturesUnordered;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::*;
use crate::door;
use crate::wire::STREAM;

#[test]
fn arguments_and_results_that_are_too_large_are_refused_by_their_limits() {
    with_rig(async |rig| {
        let node = rig.node("web").await;
        let mut dispatch = dispatch("web", "large");
        dispatch.order.arguments.push("x".repeat(32 << 20).into());
        let refusal = rig.master.send(dispatch).await.err().unwrap();
        assert_eq!(refusal.message, "the job's arguments are larger than 32 MiB");

        let channel = Channel::new(&rig.secret(), node.secret.public());
        let (jid, job) = job("web", "flood", 0);
        publish(&rig.master.client, node.subject(DOWN), &channel, &job).await;
        let told = || rig.events(&format!("salt/job/{jid}/ret/web"));
        until("it is reported", || !told().is_empty()).await;
        assert!(told()[0].1["return"].as_str().unwrap().contains("larger than the 64 MiB"));
    });
}

#[test]
fn a_minion_has_sixteen_requests_at_work_and_no_more() {
    with_rig(async |rig| {
        let (node, gate) = (rig.node("web").await, rig.clerk.1.lock().await);
        let mut asks =
            FuturesUnordered::from_iter((0..17).map(|_| node.minion.fresh_stock(Value::Null)));
        let refusal = asks.next().await.unwrap().err().unwrap();
        assert_eq!(refusal.message, "this minion asks too much at once");
        drop(gate);
        assert!(asks.all(async |it| it.is_ok()).await);
    });
}

#[test]
fn a_job_expires_within_a_day_whatever_its_time_out() {
    with_rig(async |rig| {
        let node = rig.node("web").await;
        let mut tap = rig.master.client.subscribe(node.subject(DOWN)).await.unwrap();
        rig.master
            .send(Dispatch { timeout: Duration::MAX, ..dispatch("web", "slow") })
            .await
            .unwrap();
        let channel = Channel::new(&node.secret, rig.secret().public());
        loop {
            let sealed = parcels::Assembly::default().add(&tap.next().await.unwrap().payload);
            if let Down::Job(job) = channel.open(&sealed.unwrap()).unwrap() {
                // With a second for the rounding of its start.
                return assert_eq!(job.expires - job.issued, 86_400 + 1);
            }
        }
    });
}

#[test]
fn a_visitor_past_the_seats_at_the_door_waits_for_one() {
    with_rig(async |rig| {
        let (start, mut seated) = (Instant::now(), Vec::new());
        let visit = async || TcpStream::connect(("127.0.0.1", rig.port)).await.unwrap();
        for _ in 0..256 {
            let mut visitor = visit().await;
            visitor.read_u8().await.unwrap();
            seated.push(visitor);
        }
        let mut last = visit().await;
        let is_greeted = timeout(Duration::from_millis(300), last.read_u8()).await.is_ok();
        // On a very slow machine, the first has lost its seat by now.
        assert!(!is_greeted || start.elapsed() >= door::PATIENCE);
        seated.pop();
        assert_eq!(last.read_u8().await.unwrap(), b'{');
    });
}

#[tokio::test]
async fn a_message_at_the_door_has_at_most_256_kibibytes() {
    for (size, fits) in [(256 << 10, true), ((256 << 10) + 1, false)] {
        let line = format!("\"{}\"\n", "x".repeat(size - 2));
        assert_eq!(door::hear::<String>(&mut line.as_bytes()).await.is_ok(), fits);
    }
}

#[test]
fn the_broker_bounds_the_stream_and_drops_its_oldest() {
    with_rig(async |rig| {
        let stream = rig.master.stream.get_stream(STREAM).await.unwrap();
        let found = &stream.cached_info().config;
        let bounds = (found.max_bytes, found.max_age.as_secs(), found.max_messages_per_subject);
        assert_eq!(bounds, (1 << 30, 86_400, 10_000));
        assert_eq!(found.discard, async_nats::jetstream::stream::DiscardPolicy::Old);
    });
}

#[test]
fn however_many_keys_are_gone_their_passes_are_void_and_the_others_go_on() {
    with_rig(async |rig| {
        let web = rig.node("web").await;
        let reject = async |id: &str| {
            rig.registry().change(id, Standing::Accepted, Some(Standing::Rejected)).unwrap();
            rig.master.sync_keys().await.unwrap();
        };
        // It goes to the door only once its pass has failed.
        let is_out = |it: &Node| it.minion.troubles().iter().any(|it| it.contains("rejected"));
        let passes = || rig.events("salt/auth").iter().filter(|it| it.1["id"] == "web").count();
        for (era, folder) in [(1, "issued/0"), (2, "issued/1")] {
            let ids = [format!("fits{era}"), format!("over{era}")];
            let (fits, over) = (rig.node(&ids[0]).await, rig.node(&ids[1]).await);
            let folder = rig.scratch.path().join("master/keys").join(folder);
            let note = folder.join(&fits.secret.public().nkey);
            for number in 0..9_999 {
                std::fs::hard_link(&note, folder.join(format!("U{number:055}"))).unwrap();
            }
            reject(&ids[0]).await;
            until("the last that fits is out", || is_out(&fits)).await;
            assert_eq!(passes(), era);
            reject(&ids[1]).await;
            until("the next is out", || is_out(&over)).await;
            until("the other has a new pass", || passes() == era + 1).await;
            until("it is back", || web.minion.link.read().is_some()).await;
            rig.run("web", "still").await;
        }
        assert_eq!(*web.done.0.lock(), ["still"; 2]);
    });
}
