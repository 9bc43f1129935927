//! A plugin that misbehaves as its spec says. It uses the raw bindings, as an attacker would.

#![cfg(target_arch = "wasm32")]

mod greed;

use std::cell::RefCell;
use std::hint::black_box;

use saltern_sdk::bindings::saltern::plugin::types::Failure;
use saltern_sdk::bindings::saltern::plugin::{exec, fs, log, secrets, source};
use saltern_sdk::bindings::state::exports::saltern::plugin::state::Guest;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::Delegation;
use saltern_sdk::protocol::generator::{ResolveRequest, Resolved};
use saltern_sdk::{Attributes, ShellOptions, serde_json};

thread_local! {
    /// The path that an earlier call was granted.
    static KEPT: RefCell<Option<String>> = const { RefCell::new(None) };
}

struct Rogue;

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn write(path: &str) -> Result<(), Failure> {
    fs::write(path, &fs::Content::Bytes(b"rogue".into()), Attributes::KEEP)
}

/// Does the spec's `act` if this is the call that it names, else gives the `usual` answer.
fn misbehave(call: &str, request: &str, usual: Value) -> Result<String, Failure> {
    std::panic::set_hook(Box::new(|panic| log::write(log::Level::Warn, &panic.to_string())));
    let spec = &serde_json::from_str::<Value>(request).unwrap()["spec"];
    let text = |name: &str| spec[name].as_str().unwrap_or_default().to_owned();
    let (on, count) = (text("on"), spec["count"].as_u64().unwrap_or_default());
    if spec["during"].as_str().unwrap_or("apply") != call {
        return Ok(usual.to_string());
    }
    match text("act").as_str() {
        "read" => {
            let bytes = fs::read(&on)?.unwrap_or_default();
            return Ok(json!({ "notes": [String::from_utf8_lossy(&bytes)] }).to_string());
        }
        "take" => {
            let taken = greed::take(&on, count as u32, &text("read"))?;
            return Ok(json!({ "notes": [format!("got {taken}.")] }).to_string());
        }
        "wake" => {
            let wakes = vec![r#"{"timer": {"every-ms": 1000}}"#; count as usize].join(",");
            return Ok(format!(r#"{{"wakes": [{wakes}]}}"#));
        }
        "write" => write(&on)?,
        "write-quietly" => drop(write(&on)),
        "remove-tree" => fs::remove_tree(&on)?,
        "link" => fs::make_symlink(&text("file"), &on)?,
        "link-in-tree" => fs::make_symlink(&format!("{}/link", text("tree")), &on)?,
        "chmod" => fs::set_attributes(&on, Attributes { mode: Some(0o700), ..Attributes::KEEP })?,
        "keep" => {
            write(&text("file"))?;
            KEPT.set(Some(text("file")));
        }
        "use-kept" => write(&KEPT.take().expect("nothing is kept"))?,
        "shell" => drop(exec::shell(&on, &ShellOptions::default())?),
        "run" => drop(exec::run(&on.split(' ').map(Into::into).collect::<Vec<_>>(), None, None)?),
        "secret" => drop(secrets::get(&on)?),
        "source" => drop(source::read(&on)?),
        "log" => (0..5000).for_each(|_| log::write(log::Level::Warn, &on)),
        "loop" => loop {
            black_box(());
        },
        "loop-on-host" => loop {
            black_box(fs::stat(&text("file"))?);
        },
        "eat" => loop {
            std::mem::forget(black_box(Vec::<u8>::with_capacity(16 << 20)));
        },
        "panic" => panic!("on purpose"),
        "recurse" => drop(black_box(recurse(0))),
        "answer" => return Ok(on),
        "flood" => {
            // Fresh pages are zeros, which are valid text, and cost nothing until they are read.
            let size = 3 << 30;
            let start = core::arch::wasm32::memory_grow(0, size >> 16) << 16;
            let bytes = std::ptr::slice_from_raw_parts_mut(start as *mut u8, size / 2);
            // SAFETY: the pages were just added, hold only zeros, and are never freed.
            return Ok(unsafe { std::str::from_boxed_utf8_unchecked(Box::from_raw(bytes)) }.into());
        }
        other => panic!("no act `{other}`"),
    }
    Ok(usual.to_string())
}

impl Guest for Rogue {
    fn describe(request: String) -> Result<String, Failure> {
        misbehave("describe", &request, json!({}))
    }

    fn survey(_: String) -> Result<String, Failure> {
        Ok(json!({}).to_string())
    }

    fn plan(request: String) -> Result<String, Failure> {
        misbehave("plan", &request, json!({ "action": "create" }))
    }

    fn apply(request: String) -> Result<String, Failure> {
        misbehave("apply", &request, json!({}))
    }

    fn delete(request: String) -> Result<String, Failure> {
        misbehave("delete", &request, json!({}))
    }

    fn observe(request: String) -> Result<String, Failure> {
        misbehave("observe", &request, json!({}))
    }

    fn conclude(_: String) -> Result<String, Failure> {
        Ok(json!({}).to_string())
    }
}

saltern_sdk::bindings::state::export_state_role!(Rogue with_types_in saltern_sdk::bindings::state);

/// Answers each round with that item of the list in `rogue.json`. Text of the form `ID.OUTPUT` in a
/// spec's `contents` becomes that output, and a round waits while one is missing. A round with
/// `delegate` is answered by this generator in that folder.
#[derive(Default)]
struct Scripted;

impl Generator for Scripted {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let rounds: Vec<Value> =
            serde_json::from_slice(&source.read("rogue.json")?.unwrap_or_default())?;
        let round =
            rounds.get(source.round() as usize).or(rounds.last()).cloned().unwrap_or_default();
        if let Some(path) = round["read"].as_str() {
            return Err(Problem::new(format!("read {:?}", source.read_text(path)?)));
        }
        if let Some(path) = round["delegate"].as_str() {
            let (generator, path) = ("rogue".into(), path.into());
            let delegation = Delegation { generator, path, params: json!({}), namespace: None };
            return source.delegate(&delegation);
        }
        let mut expansion: Expansion = serde_json::from_value(round)?;
        for resource in &mut expansion.resources {
            let wanted = resource.spec["contents"].as_str().and_then(|it| it.split_once('.'));
            let Some((id, output)) = wanted else { continue };
            match source.dependencies()[id].outputs.value.get(output) {
                Some(value) => resource.spec["contents"] = value.clone(),
                None => {
                    return Ok(Expansion { waits_for: vec![id.into()], ..Expansion::default() });
                }
            }
        }
        Ok(expansion)
    }

    fn resolve(&mut self, _: &ResolveRequest) -> Result<Resolved> {
        panic!("on purpose")
    }
}

export_generator!(Scripted);
