//! Events, from whoever has one to whoever listens. A slow listener holds nobody up.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;

/// The tag under which a listener is told how many events it has lost.
pub const DROPPED: &str = "saltern/events/dropped";

/// What may wait for one listener.
const BACKLOG: Room = Room { events: 65_536, bytes: 32 << 20 };
/// What is kept for those who come later.
const RECENT: Room = Room { events: 1_000, bytes: 1 << 20 };

/// Something that happened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// Its place in the order of all events, which no clock can upset.
    pub seq: u64,
    /// When, in RFC 3339.
    pub time: String,
    /// What kind of thing, as a path.
    pub tag: String,
    /// The details.
    pub data: Value,
}

impl Event {
    fn now(seq: u64, tag: String, data: Value) -> Arc<Self> {
        Arc::new(Self { seq, time: format!("{:.6}", jiff::Timestamp::now()), tag, data })
    }
}

/// How many events there have been.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// In all.
    pub published: u64,
    /// Those that a listener lost, once for each listener.
    pub dropped: u64,
}

#[derive(Clone, Copy)]
struct Room {
    events: usize,
    bytes: usize,
}

/// Events with their sizes, oldest first.
#[derive(Clone, Default)]
struct Queue {
    events: VecDeque<(Arc<Event>, usize)>,
    bytes: usize,
}

impl Queue {
    /// Says how many of the oldest had to go. The newest always stays.
    fn push(&mut self, event: &Arc<Event>, size: usize, room: Room) -> u64 {
        let mut lost = 0;
        while (self.events.len() >= room.events || self.bytes + size > room.bytes)
            && self.pop().is_some()
        {
            lost += 1;
        }
        self.events.push_back((event.clone(), size));
        self.bytes += size;
        lost
    }

    fn pop(&mut self) -> Option<Arc<Event>> {
        let (event, size) = self.events.pop_front()?;
        self.bytes -= size;
        Some(event)
    }
}

/// The events of one daemon.
#[derive(Clone, Default)]
pub struct Bus(Arc<Mutex<Hub>>);

#[derive(Default)]
struct Hub {
    counts: Counts,
    recent: Queue,
    inboxes: Vec<Weak<Inbox>>,
    is_closed: bool,
}

impl Bus {
    /// Gives an event to every listener. It must hold no secret.
    pub fn publish(&self, tag: impl Into<String>, data: Value) {
        self.publish_numbered(tag, data);
    }

    /// The same, and says which number it got.
    pub fn publish_numbered(&self, tag: impl Into<String>, data: Value) -> u64 {
        let tag = tag.into();
        let size = tag.len() + data.to_string().len();
        let Hub { counts, recent, inboxes, .. } = &mut *self.0.lock();
        counts.published += 1;
        let event = Event::now(counts.published, tag, data);
        recent.push(&event, size, RECENT);
        inboxes.retain(|inbox| {
            let Some(inbox) = inbox.upgrade() else { return false };
            inbox.change(|mail| {
                let lost = mail.queue.push(&event, size, BACKLOG);
                mail.lost += lost;
                counts.dropped += lost;
            });
            true
        });
        event.seq
    }

    /// The latest events, oldest first.
    pub fn recent(&self) -> Vec<Arc<Event>> {
        self.0.lock().recent.events.iter().map(|(event, _)| event.clone()).collect()
    }

    /// Hears all events from now on, and with `replay` the recent ones before them.
    pub fn listen(&self, replay: bool) -> Listener {
        let mut hub = self.0.lock();
        let queue = if replay { hub.recent.clone() } else { Queue::default() };
        let mail = Mutex::new(Mail { queue, lost: 0, is_closed: hub.is_closed });
        let inbox = Arc::new(Inbox { mail, for_threads: Condvar::new(), for_tasks: Notify::new() });
        hub.inboxes.push(Arc::downgrade(&inbox));
        Listener(inbox)
    }

    /// Ends every listener, once it has heard what waits for it.
    pub fn close(&self) {
        let mut hub = self.0.lock();
        hub.is_closed = true;
        for inbox in hub.inboxes.drain(..).filter_map(|it| it.upgrade()) {
            inbox.change(|mail| mail.is_closed = true);
        }
    }

    /// How many events there have been.
    pub fn counts(&self) -> Counts {
        self.0.lock().counts
    }
}

struct Inbox {
    mail: Mutex<Mail>,
    for_threads: Condvar,
    for_tasks: Notify,
}

impl Inbox {
    fn change(&self, change: impl FnOnce(&mut Mail)) {
        change(&mut self.mail.lock());
        self.for_threads.notify_one();
        self.for_tasks.notify_one();
    }
}

struct Mail {
    queue: Queue,
    lost: u64,
    is_closed: bool,
}

impl Mail {
    fn take(&mut self) -> Option<Arc<Event>> {
        let next = self.queue.events.front()?.0.seq;
        match std::mem::take(&mut self.lost) {
            0 => self.queue.pop(),
            count => Some(Event::now(next - 1, DROPPED.into(), json!({ "count": count }))),
        }
    }
}

/// One reader's place among the events.
pub struct Listener(Arc<Inbox>);

impl Listener {
    /// The next event, unless none comes in time or the bus is closed.
    pub fn next(&self, patience: Duration) -> Option<Arc<Event>> {
        let deadline = Instant::now().checked_add(patience);
        let mut mail = self.0.mail.lock();
        while mail.queue.events.is_empty() && !mail.is_closed {
            match deadline {
                Some(end) if self.0.for_threads.wait_until(&mut mail, end).timed_out() => break,
                Some(_) => {}
                None => self.0.for_threads.wait(&mut mail),
            }
        }
        mail.take()
    }

    /// The next event, or none once the bus is closed.
    pub async fn recv(&self) -> Option<Arc<Event>> {
        loop {
            {
                let mut mail = self.0.mail.lock();
                if mail.is_closed || !mail.queue.events.is_empty() {
                    return mail.take();
                }
            }
            self.0.for_tasks.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(listener: &Listener) -> Vec<Arc<Event>> {
        std::iter::from_fn(|| listener.next(Duration::ZERO)).collect()
    }

    #[test]
    fn a_listener_that_lags_is_told_what_it_lost_and_costs_the_others_nothing() {
        let bus = Bus::default();
        let (slow, quick) = (bus.listen(false), bus.listen(false));
        for number in 0..65_536 + 7 {
            bus.publish("tick", json!(number));
            assert_eq!(all(&quick)[0].data, json!(number));
        }
        let heard = all(&slow);
        assert_eq!((heard[0].tag.as_str(), &heard[0].data), (DROPPED, &json!({ "count": 7 })));
        assert_eq!((heard.len(), &heard[1].data), (65_536 + 1, &json!(7)));
        assert_eq!(bus.counts().dropped, 7);
        assert_eq!(all(&bus.listen(true)).len(), 1_000);
    }

    #[test]
    fn large_events_are_bounded_by_their_bytes() {
        let bus = Bus::default();
        let slow = bus.listen(false);
        // With its data, each has half a mebibyte.
        (0..66).for_each(|_| bus.publish("x".repeat((512 << 10) - 3), json!(100)));
        assert_eq!(Vec::from_iter(bus.recent().iter().map(|it| it.seq)), [65, 66]);
        let heard = all(&slow);
        assert_eq!((&heard[0].data, heard.len()), (&json!({ "count": 2 }), 1 + 64));
    }

    #[tokio::test]
    async fn closing_ends_a_listener_after_its_last_event() {
        let bus = Bus::default();
        let listener = bus.listen(false);
        std::thread::spawn(move || {
            bus.publish("last", Value::Null);
            bus.close();
        });
        assert_eq!(listener.recv().await.unwrap().tag, "last");
        assert!(listener.recv().await.is_none() && listener.next(Duration::MAX).is_none());
    }
}
