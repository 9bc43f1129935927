//! Streaming requests. Equal ones share a connection, which is opened again whenever it ends.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use saltern_model::Result;
use saltern_model::cue::{Lines, Streamer};
use saltern_model::protocol::wake::StreamWake;
use serde_json::Value;

use super::{Id, Signal, Sink, Subscription, spawn};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A stream that lasted so long was sound, however it ended.
const SOUND_AFTER: Duration = Duration::from_secs(5);
const LONGEST_LINE: usize = 16 << 20;

/// The streamer's name, and a wake without its `only`.
type Key = (String, Arc<StreamWake>);

#[derive(Default)]
pub struct Streams(Mutex<HashMap<Key, Arc<Stream>>>);

struct Stream {
    wake: Arc<StreamWake>,
    state: Mutex<State>,
    changed: Condvar,
}

/// By the pointers of their `only`, then by its texts: a line costs no more for having many.
type Audience = HashMap<Vec<String>, HashMap<Vec<String>, BTreeMap<Id, Sink>>>;

struct State {
    /// The latest subscriber's, whose credentials are the freshest.
    streamer: Arc<dyn Streamer>,
    audience: Audience,
    trouble: Option<String>,
    must_reconnect: bool,
    is_over: bool,
}

impl Streams {
    pub fn add(
        self: &Arc<Self>,
        id: Id,
        lines: &Lines,
        streamer: &Arc<dyn Streamer>,
        sink: Sink,
    ) -> Subscription {
        let (pointers, texts): (Vec<_>, Vec<_>) = lines.only.iter().cloned().unzip();
        let key = (streamer.name().to_owned(), lines.request.clone());
        let mut streams = self.0.lock();
        let is_new = !streams.contains_key(&key);
        let stream = streams.entry(key).or_insert_with_key(|key| Stream::new(&key.1, streamer));
        let mut state = stream.state.lock();
        state.streamer = streamer.clone();
        state.audience.entry(pointers).or_default().entry(texts).or_default().insert(id, sink);
        let own = stream.clone();
        if let Some(Err(problem)) = is_new.then(|| spawn("stream", move || own.run())) {
            state.trouble = Some(problem.message);
        }
        let (streams, stream, lines) = (self.clone(), stream.clone(), lines.clone());
        Subscription::ending_with(move || {
            // Dropped outside the locks, since it may own another subscription.
            let _sink = streams.remove(id, &stream, &lines);
        })
    }

    fn remove(&self, id: Id, stream: &Stream, lines: &Lines) -> Option<Sink> {
        let (pointers, texts): (Vec<_>, Vec<_>) = lines.only.iter().cloned().unzip();
        let mut streams = self.0.lock();
        let mut state = stream.state.lock();
        let by_texts = state.audience.get_mut(&pointers)?;
        let sinks = by_texts.get_mut(&texts)?;
        let sink = sinks.remove(&id);
        if sinks.is_empty() {
            by_texts.remove(&texts);
        }
        state.audience.retain(|_, by_texts| !by_texts.is_empty());
        if state.audience.is_empty() {
            state.is_over = true;
            stream.changed.notify_one();
            streams.remove(&(state.streamer.name().to_owned(), stream.wake.clone()));
        }
        sink
    }

    pub fn reconnect(&self) {
        self.change_all(|state| state.must_reconnect = true);
    }

    pub fn stop(&self) {
        self.change_all(|state| state.is_over = true);
    }

    fn change_all(&self, change: impl Fn(&mut State)) {
        for stream in self.0.lock().values() {
            change(&mut stream.state.lock());
            stream.changed.notify_one();
        }
    }

    pub fn troubles(&self) -> Vec<String> {
        let in_words = |((name, wake), stream): (&Key, &Arc<Stream>)| {
            let (trouble, path) =
                (stream.state.lock().trouble.clone()?, wake.path.split('?').next()?);
            Some(format!("cannot watch `{path}` of {name}: {trouble}"))
        };
        let mut all = Vec::from_iter(self.0.lock().iter().filter_map(in_words));
        all.sort();
        all
    }
}

/// How far a stream has got.
#[derive(Default)]
struct Progress {
    position: Option<String>,
    /// The start of a line whose end has not come.
    partial: Vec<u8>,
    is_open: bool,
    /// Lines were lost. That is told once the next request is open, so that whoever then looks at
    /// everything misses nothing after it.
    has_gap: bool,
}

impl Stream {
    fn new(wake: &Arc<StreamWake>, streamer: &Arc<dyn Streamer>) -> Arc<Self> {
        let (audience, trouble, must_reconnect, is_over) = Default::default();
        let state =
            State { streamer: streamer.clone(), audience, trouble, must_reconnect, is_over };
        Arc::new(Self { wake: wake.clone(), state: Mutex::new(state), changed: Condvar::new() })
    }

    fn run(&self) {
        let position = self.wake.resume.as_ref().and_then(|it| it.from.clone());
        // With no position, it does not hear of what goes between the subscription and the request.
        let has_gap = self.wake.resume.is_some() && position.is_none();
        let progress = RefCell::new(Progress { position, has_gap, ..Progress::default() });
        let mut pause = FIRST_PAUSE;
        loop {
            let (streamer, began) = (self.state.lock().streamer.clone(), Instant::now());
            let ending = self.read(&*streamer, &progress);
            let mut progress = progress.borrow_mut();
            if matches!(ending, Ok(410)) {
                progress.position = None;
            }
            if std::mem::take(&mut progress.is_open) && began.elapsed() >= SOUND_AFTER {
                pause = FIRST_PAUSE;
            }
            progress.has_gap |= progress.position.is_none();
            progress.partial = Vec::new();
            let mut state = self.state.lock();
            state.trouble = match ending {
                Ok(200 | 410) => None,
                Ok(status) => Some(format!("the server answered {status}")),
                Err(problem) => Some(problem.message),
            };
            if !state.is_over && !state.must_reconnect {
                self.changed.wait_for(&mut state, pause.mul_f64(0.5 + fastrand::f64() / 2.0));
            }
            if std::mem::take(&mut state.must_reconnect) {
                progress.has_gap = true;
            }
            if state.is_over {
                return;
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Gives the status of its last request.
    fn read(&self, streamer: &dyn Streamer, progress: &RefCell<Progress>) -> Result<u16> {
        let start = self.wake.resume.as_ref().and_then(|it| it.start.as_ref());
        if let Some(start) = start.filter(|_| progress.borrow().position.is_none()) {
            let body = RefCell::new(Vec::new());
            let gather = |piece: &[u8]| {
                body.borrow_mut().extend_from_slice(piece);
                body.borrow().len() <= LONGEST_LINE && !self.state.lock().is_over
            };
            match streamer.read(&start.path, start.accept.as_deref(), &gather)? {
                200 => {}
                other => return Ok(other),
            }
            progress.borrow_mut().position =
                text_at(&serde_json::from_slice(&body.borrow())?, &start.pointer);
        }
        let path = self.path(progress.borrow().position.as_deref());
        let tap = |piece: &[u8]| self.take(&mut progress.borrow_mut(), piece);
        streamer.read(&path, self.wake.accept.as_deref(), &tap)
    }

    fn path(&self, position: Option<&str>) -> String {
        let path = &self.wake.path;
        let Some((resume, position)) = self.wake.resume.as_ref().zip(position) else {
            return path.clone();
        };
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        let query = query.append_pair(&resume.parameter, position).finish();
        format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' })
    }

    /// Says whether to go on reading.
    fn take(&self, progress: &mut Progress, piece: &[u8]) -> bool {
        let mut state = self.state.lock();
        if state.is_over || state.must_reconnect {
            return false;
        }
        (progress.is_open, state.trouble) = (true, None);
        if std::mem::take(&mut progress.has_gap) {
            let sinks =
                state.audience.values().flat_map(HashMap::values).flat_map(BTreeMap::values);
            sinks.for_each(|sink| sink(Signal::Missed));
        }
        for part in piece.split_inclusive(|byte| *byte == b'\n') {
            progress.partial.extend_from_slice(part);
            if progress.partial.len() > LONGEST_LINE {
                tracing::warn!("a line from {} is over 16 MiB", state.streamer.name());
                progress.position = None;
                return false;
            }
            if !part.ends_with(b"\n") {
                break;
            }
            // A server may keep the connection alive with lines that say nothing.
            let Ok(line) = serde_json::from_slice(&std::mem::take(&mut progress.partial)) else {
                continue;
            };
            if let Some(resume) = &self.wake.resume {
                let fits = |(pointer, text): (&String, &String)| {
                    text_at(&line, pointer).as_ref() == Some(text)
                };
                if !resume.expired.is_empty() && resume.expired.iter().all(fits) {
                    progress.position = None;
                    return false;
                }
                progress.position = text_at(&line, &resume.pointer).or(progress.position.take());
            }
            state.deliver(&line);
        }
        true
    }
}

impl State {
    fn deliver(&self, line: &Value) {
        for (pointers, by_texts) in &self.audience {
            let texts: Option<Vec<_>> = pointers.iter().map(|it| text_at(line, it)).collect();
            let sinks = texts.and_then(|texts| by_texts.get(&texts));
            sinks.into_iter().flatten().for_each(|(_, sink)| sink(Signal::Line(line.clone())));
        }
    }
}

fn text_at(line: &Value, pointer: &str) -> Option<String> {
    Some(match line.pointer(pointer)? {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    })
}
