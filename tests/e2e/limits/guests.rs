//! What a plugin may be made of, and how much it may ask of the host.

use serde_json::{Value, json};
use wasm_encoder::{
    ComponentBuilder, CustomSection, MemorySection, MemoryType, Module, RefType, TableSection,
    TableType,
};

use super::run;
use crate::faults::rig::{command, site_with};
use crate::support::{Ran, Site, plugin, repository};

const ROGUE: &str = "tests/plugins/rogue";

fn declare(site: &Site, kind: &str, spec: Value) {
    let stack = json!({ "resources": { "a": { "kind": kind, "spec": spec } } });
    site.write("saltern.yaml", stack.to_string());
}

/// Applies one act of the rogue plugin.
fn act(site: &Site, spec: Value) -> Ran {
    declare(site, "rogue.act", spec);
    run(site, &format!("apply --yes -o json --plugin {}", plugin(ROGUE)))
}

fn take(what: &str, count: u32) -> Value {
    json!({ "act": "take", "on": what, "count": count })
}

/// A site with `../trusted/rogue.wasm`, which may ask for random bytes and start itself.
fn site_with_a_trusted_rogue() -> Site {
    let site = Site::new("");
    let manifest = std::fs::read_to_string(repository(ROGUE).join("plugin.yaml")).unwrap();
    let capabilities = "capabilities: { clock: true, generators: [rogue] }";
    site.write("../trusted/plugin.yaml", manifest + capabilities);
    site.ask(&format!("cd ../trusted; $SALTERN plugin pack {}", plugin(ROGUE)));
    site
}

const APPLY_TRUSTED: &str = "apply --yes -o json --plugin ../trusted/rogue.wasm --grant rogue";

#[test]
fn generators_call_each_other_8_deep() {
    let site = site_with_a_trusted_rogue();
    let nest = |depth: usize| {
        for above in 0..depth {
            site.write("d/".repeat(above) + "rogue.json", r#"[{ "delegate": "d" }]"#);
        }
        let held = json!({ "id": "a", "kind": "value.held", "spec": { "value": 1 } });
        site.write("d/".repeat(depth) + "rogue.json", json!([{ "resources": [held] }]).to_string());
        run(&site, APPLY_TRUSTED)
    };
    assert_eq!(nest(8).succeeds().actions(), "a:create");
    nest(9).exits(1).says("generators call each other more than 8 deep");
    assert_eq!(site.ask("$SALTERN state list"), "a");
}

#[test]
fn random_bytes_come_64_kib_at_once() {
    let site = site_with_a_trusted_rogue();
    let ask = |count| {
        declare(&site, "rogue.act", take("random", count));
        run(&site, APPLY_TRUSTED)
    };
    ask(65_536).succeeds().says("got 65536.");
    ask(65_537).exits(1).says("tried to ask for 65537 random bytes");
}

#[test]
fn wasi_gives_1_mib_of_random_bytes_at_once() {
    let site = Site::new("");
    act(&site, take("wasi-random", 1 << 20)).succeeds().says("got 1048576.");
    act(&site, take("wasi-random", (1 << 20) + 1)).exits(1).says("1048576");
}

#[test]
fn wasi_gives_1024_handles() {
    let site = Site::new("");
    act(&site, take("wasi-handles", 1024)).succeeds().says("got 1024.");
    act(&site, take("wasi-handles", 1025)).exits(1).says("resource table has no free keys");
}

#[test]
fn wasi_keeps_1_mib_of_standard_error() {
    act(&Site::new(""), take("wasi-stderr", u32::MAX)).succeeds().says("got 1048576.");
}

#[test]
fn a_range_is_cut_at_16_mib() {
    let site = Site::new("");
    site.ask("truncate -s 4G large");
    let spec = json!({ "act": "take", "on": "range", "count": u32::MAX, "read": "large" });
    act(&site, spec).succeeds().says("got 16777216.");
}

#[test]
fn a_call_asks_for_at_most_65536_wakes() {
    let site = Site::new("");
    let wake = |count| act(&site, json!({ "act": "wake", "during": "describe", "count": count }));
    wake(65_536).succeeds();
    wake(65_537).exits(1).says("asked to watch more than 65536 things");
}

#[test]
fn a_line_of_the_log_is_cut_at_4_kib_between_characters() {
    let ran = act(&Site::new(""), json!({ "act": "log", "on": "€".repeat(1400) })).succeeds();
    assert_eq!(ran.stderr.lines().next().unwrap().matches('€').count(), 4096 / 3);
}

#[test]
fn a_long_host_call_does_not_use_up_the_guests_time() {
    let site = site_with(&[command("slow", "sleep 1.2")]);
    site.configure("limits: { guest-time: 1s }");
    run(&site, "apply --yes").succeeds();
}

/// What a component is made of. Each of its instances has all of the memories and tables.
#[derive(Clone, Copy, Default)]
struct Parts {
    instances: u32,
    memories: u32,
    tables: u32,
    elements: u64,
}

impl Parts {
    /// It exports nothing, which is found out only once it has started.
    fn component(self) -> Vec<u8> {
        let (mut memories, mut tables) = (MemorySection::new(), TableSection::new());
        let (maximum, shared) = (None, false);
        for _ in 0..self.memories {
            let page_size_log2 = None;
            memories.memory(MemoryType {
                minimum: 1,
                maximum,
                memory64: false,
                shared,
                page_size_log2,
            });
        }
        for _ in 0..self.tables {
            let (element_type, minimum) = (RefType::FUNCREF, self.elements);
            tables.table(TableType { element_type, table64: false, minimum, maximum, shared });
        }
        let (mut module, mut component) = (Module::new(), ComponentBuilder::default());
        let module = component.core_module(None, module.section(&tables).section(&memories));
        for _ in 0..self.instances {
            component.core_instantiate(None, module, []);
        }
        let kinds = json!({ "hollow.thing": { "schema": { "type": "object" } } });
        let manifest = json!({ "name": "hollow", "version": "0.1.0", "kinds": kinds });
        let name = saltern_model::protocol::manifest::MANIFEST_SECTION.into();
        let data = manifest.to_string().into_bytes().into();
        component.custom_section(&CustomSection { name, data });
        component.finish()
    }
}

#[test]
fn a_component_with_too_many_parts_does_not_start() {
    let site = Site::new("");
    declare(&site, "hollow.thing", json!({}));
    let start = |parts: Parts| {
        site.write("../hollow.wasm", parts.component());
        run(&site, "plan --plugin ../hollow.wasm").exits(1)
    };
    let one = Parts { instances: 1, ..Parts::default() };
    let (many, full) = (Parts { instances: 256, ..one }, Parts { memories: 16, tables: 16, ..one });
    let long = Parts { tables: 1, elements: 1 << 20, ..one };
    for parts in [many, full, long] {
        start(parts).says("has no fitting `describe`");
    }
    for (parts, words) in [
        (Parts { instances: 257, ..many }, "instance count too high at 257"),
        (Parts { memories: 17, ..full }, "memory count too high at 17"),
        (Parts { tables: 17, ..full }, "table count too high at 17"),
        (Parts { elements: (1 << 20) + 1, ..long }, "1048577 elements exceeds table limits"),
    ] {
        start(parts).says("in `start-up`").says(words);
    }
}
